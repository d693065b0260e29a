# From a JSON Schema. Unlike that, these types read `null` and an absent field alike, and accept
# other programs' spellings of a value. An integer without bounds has become an `i64`.
# Not carried over: #/allOf/1/properties/labels/uniqueItems
types:
  PostView: { type: i64, min: 0 }

  Post:
    fields:
      slug: { type: string, max_len: 12, pattern: "[a-z]+(-[a-z]+)*" }
      state: PostState
      score:
        type: f64?
        min: 5e-324
      views: map<PostView>
      thread: Comment
      event: PostEvent
      labels: list<string>

  PostState: { enum: [draft, live] }

  Comment:
    fields:
      id: { type: i64, min: 1 }
      replies: list<Comment>

  PostEvent:
    tag: type
    variants:
      edit:
        fields: { by: string }
      view: {}
