"""Every fault, as a name and a coroutine function that takes the trial."""

from functools import partial

from tests.faults import message_faults, process_faults, receiver_faults, server_faults
from tests.faults.environment import ROLES
from tests.faults.launcher import NOTIFIER_POINTS, SAVER_POINTS


def _refusal(*collections):
    name = f"MongoDB refusing writes to {', '.join(collections)}"
    return name, partial(server_faults.refuse_mongo_writes, collections)


CRASHES = {
    point: (f"crash in the {role} after: {point}", partial(process_faults.crash_after, point))
    for role, points in (("saver", SAVER_POINTS), ("notifier", NOTIFIER_POINTS))
    for point in points
}
KILL_ROLES = [(f"kill -9 of the {role}", partial(process_faults.kill, role)) for role in ROLES]
KILL_RUN = ("kill -9 of pagebell run", partial(process_faults.kill, "run"))
KILL_CHROMIUM = ("Chromium killed", process_faults.kill_chromium)
FULL_DISK = ("SQLite refused writes", server_faults.fill_disk)
REFUSING_TARGETS = ("targets refusing every alert", receiver_faults.refuse_everything)
SILENCES = [
    ("connections to RabbitMQ silent", partial(server_faults.silence, "broker")),
    ("connections to MongoDB silent", partial(server_faults.silence, "store")),
]
RECEIVERS = [
    REFUSING_TARGETS,
    ("receivers down", receiver_faults.go_down),
    ("receiver slow", receiver_faults.answer_slowly),
    ("receivers flapping", receiver_faults.flap),
]
SERVERS = [
    *SILENCES,
    ("RabbitMQ killed and restarted", server_faults.restart_rabbit),
    ("RabbitMQ wiped", server_faults.wipe_rabbit),
    ("MongoDB killed and restarted", server_faults.restart_mongo),
    _refusal("taskState", "taskHistory", "taskBlob", "outbox"),
    _refusal("outbox"),
]
MESSAGES = [
    ("duplicate and out-of-order results", message_faults.shuffle_results),
    ("garbage on every queue", message_faults.publish_garbage),
]
CLOCKS = [
    ("workers ten minutes ahead and behind", process_faults.skew_workers),
    ("an hour with no workers", process_faults.go_an_hour_without_workers),
]

FLEET = [*KILL_ROLES, *CRASHES.values(), *SERVERS, *MESSAGES, *CLOCKS]
EMBEDDED = [KILL_RUN, FULL_DISK, *CRASHES.values(), *RECEIVERS]
