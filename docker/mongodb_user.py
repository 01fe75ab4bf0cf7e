"""Usage: mongodb_user.py [HOST:PORT]

Give MongoDB the user `pagebell`, who may read and write the database `pagebell` and nothing else. With
MONGO_ROOT_PASSWORD, also make the user `root`. Run it on MongoDB's own loopback, where a server that has no
user yet lets the first be made. Running it again is harmless, and takes any further rights from `pagebell`.
"""

import os
import sys
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import OperationFailure

USER = "pagebell"
ROLES = [{"role": "readWrite", "db": "pagebell"}]


def log_in(host: str, user: str, password: str) -> Database[Any] | None:
    admin: Database[Any] = MongoClient(host, username=user, password=password, authSource="admin").admin
    try:
        admin.command("ping")
    except OperationFailure:
        return None
    return admin


def main(host: str = "127.0.0.1:27017") -> None:
    password, root_password = os.environ["MONGO_PASSWORD"], os.environ.get("MONGO_ROOT_PASSWORD")
    admin = log_in(host, USER, password)
    if admin is None and root_password:
        admin = log_in(host, "root", root_password)  # MONGO_PASSWORD has been changed.
    elif admin is not None and admin.command("usersInfo", USER)["users"][0]["roles"] == ROLES:
        return
    if admin is None:
        # The first user can only be given roles of the database `admin`, so it starts with too many.
        MongoClient(host).admin.command("createUser", USER, pwd=password, roles=["root"])
        admin = log_in(host, USER, password)
        assert admin is not None
    if root_password and not admin.command("usersInfo", "root")["users"]:
        admin.command("createUser", "root", pwd=root_password, roles=["root"])
    admin.command("updateUser", USER, pwd=password, roles=ROLES)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OperationFailure as error:
        sys.exit(
            f"MongoDB refuses the passwords in .env; give those that it was first started with ({error})"
        )
