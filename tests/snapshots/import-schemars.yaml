# From a JSON Schema. Unlike that, these types read `null` and an absent field alike, and accept
# other programs' spellings of a value. An integer without bounds has become an `i64`.
# Not carried over: #/$defs/Pause/additionalProperties
# Not carried over: #/$defs/Outcome/oneOf
types:
  Job:
    description: "A unit of work."
    fields:
      id: u64
      attempt: u8
      offset: i32
      queueName: Queue
      level: Level
      state: State
      step: Step
      urgent: { type: bool, default: false }
      owner:
        type: string?
        min_len: 1
        max_len: 8
      load: f64
      env: map<string>
      next: Job?
      last: Level?
      result: Outcome
      payload: json

  Queue: { type: string, pattern: "[a-z_]+" }

  Level:
    enum:
      low: {}
      high: { description: "Runs first." }

  State:
    tagging: external
    variants:
      Waiting: {}
      Done: {}
      Running:
        fields: { worker: string, since: u32 }
      Paused:
        fields: { seconds: u16 }

  Step:
    tag: type
    variants:
      fetch:
        fields: { url: string }
      sleep:
        fields: { millis: u32 }
      stop: {}

  Outcome: json
