"""Usage: under_seccomp.py PROFILE COMMAND...

Runs a command under a Docker seccomp profile, which it loads with libseccomp as a container runtime does.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

ALLOW, ERRNO = 0x7FFF0000, 0x00050000
OPERATORS = {"SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("a", ctypes.c_uint64),
        ("b", ctypes.c_uint64),
    )


def main(path, *command):
    profile, library = json.loads(Path(path).read_text()), ctypes.CDLL("libseccomp.so.2")
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(ERRNO | profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        assert rule["action"] == "SCMP_ACT_ALLOW"
        tests = [
            Comparison(each["index"], OPERATORS[each["op"]], each["value"], each.get("valueTwo", 0))
            for each in rule.get("args", ())
        ]
        for name in rule["names"]:
            if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:
                array = (Comparison * len(tests))(*tests)
                assert library.seccomp_rule_add_array(context, ALLOW, number, len(tests), array) == 0
    assert library.seccomp_load(context) == 0  # This also sets no-new-privileges.
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
