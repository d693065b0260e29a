  kombu:
    role: external # guess: another library's keys
    key: "_kombu.{rest}" # guess, from 7 keys
    params: { rest: { type: string, min_len: 0 } } # guess

  celery:
    role: external # guess: another library's keys
    key: "celery{rest}" # guess, from 13 keys
    params: { rest: { type: string, min_len: 0 } } # guess

  reports:
    role: kv # guess
    key: "reports" # guess that no part varies, from 1 key
    structure: list
    value: Report # guess
    ttl: none

  reports_by_id:
    role: kv # guess
    key: "reports\u0006\u0016{report_id}" # guess, from 2 keys
    params: { report_id: u64 } # guess
    structure: list
    value: json # guess
    ttl: none

  kombu_unacked:
    role: external # guess: another library's keys
    key: "unacked{rest}" # guess, from 2 keys
    params: { rest: { type: string, min_len: 0 } } # guess

types:
  ReportHeaders: # guess, from 3 values
    fields:
      lang: string
      task: string
      id: uuid
      shadow: json
      eta: json
      expires: json
      group: { type: "uuid?", none_as: "null" }
      group_index: { type: "i64?", none_as: "null" }
      retries: i64
      timelimit: list<json>
      root_id: uuid
      parent_id: json
      argsrepr: string
      kwargsrepr: string
      origin: string
      ignore_result: bool
      replaced_task_nesting: i64
      stamped_headers: json
      stamps: json

  ReportPropertiesDeliveryInfo: # guess, from 3 values
    fields:
      exchange: string
      routing_key: string

  ReportProperties: # guess, from 3 values
    fields:
      correlation_id: uuid
      reply_to: uuid
      delivery_mode: i64
      delivery_info: ReportPropertiesDeliveryInfo
      priority: i64
      body_encoding: string
      delivery_tag: uuid

  Report: # guess, from 3 values
    fields:
      body: string
      "content-encoding": string
      "content-type": string
      headers: ReportHeaders
      properties: ReportProperties
