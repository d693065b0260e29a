  kombu_binding:
    role: kv # guess
    key: "_kombu.binding.{name}" # guess, from 4 keys
    structure: set
    value: string # guess
    ttl: none

  kombu_binding_deadlines:
    role: kv # guess
    key: "_kombu.binding_deadlines" # guess that no part varies, from 1 key
    structure: zset
    value: string # guess
    ttl: none

  kombu_binding_permanent:
    role: kv # guess
    key: "_kombu.binding_permanent.{name}" # guess, from 2 keys
    structure: set
    value: string # guess
    ttl: none

  celery_task_meta:
    role: kv # guess
    key: "celery-task-meta-{task_id}" # guess, from 9 keys
    params: { task_id: uuid } # guess
    value: json # guess
    ttl: 1d # guess: the longest that was left, rounded up

  celery_taskset_meta:
    role: kv # guess
    key: "celery-taskset-meta-{taskset_id}" # guess, from 1 key
    params: { taskset_id: uuid } # guess
    value: json # guess
    ttl: 1d # guess: the longest that was left, rounded up

  celery_taskset_meta_d:
    role: kv # guess
    key: "celery-taskset-meta-{taskset_id}.d" # guess, from 1 key
    params: { taskset_id: uuid } # guess
    structure: set
    value: string # guess
    ttl: 1d # guess: the longest that was left, rounded up

  celery_taskset_meta_j:
    role: kv # guess
    key: "celery-taskset-meta-{taskset_id}.j" # guess, from 1 key
    params: { taskset_id: uuid } # guess
    structure: zset
    value: json # guess
    ttl: 1d # guess: the longest that was left, rounded up

  celery_taskset_meta_s:
    role: kv # guess
    key: "celery-taskset-meta-{taskset_id}.s" # guess, from 1 key
    params: { taskset_id: uuid } # guess
    value: i64 # guess
    ttl: 1d # guess: the longest that was left, rounded up

  reports:
    role: kv # guess
    key: "reports" # guess that no part varies, from 1 key
    structure: list
    value: json # guess
    ttl: none

  reports_by_id:
    role: kv # guess
    key: "reports\u0006\u0016{report_id}" # guess, from 2 keys
    params: { report_id: u64 } # guess
    structure: list
    value: json # guess
    ttl: none

  unacked:
    role: kv # guess
    key: "unacked" # guess that no part varies, from 1 key
    structure: hash
    value: map<json> # guess
    ttl: none

  unacked_index:
    role: kv # guess
    key: "unacked_index" # guess that no part varies, from 1 key
    structure: zset
    value: string # guess
    ttl: none
