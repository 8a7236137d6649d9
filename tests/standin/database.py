"""The database: its containers, users and sessions. One lock covers all of it."""

import itertools
import threading
from dataclasses import dataclass, field

from standin.redo.writer import Redo

NAME = "ORCL"
DBID = 1612345678
ADMINISTRATOR = "SYSTEM", "manager"
SYSTEM_PRIVILEGES = {
    *(f"{verb} ANY TABLE" for verb in ("SELECT", "READ", "INSERT", "UPDATE", "DELETE", "CREATE")),
    *(f"{verb} ANY TABLE" for verb in ("ALTER", "DROP", "LOCK", "FLASHBACK", "COMMENT")),
    *(f"{verb} ANY INDEX" for verb in ("CREATE", "ALTER", "DROP")),
    *(f"CREATE {what}" for what in ("SESSION", "TABLE", "SEQUENCE", "TRIGGER", "USER", "VIEW")),
    *(f"ALTER {what}" for what in ("SESSION", "SYSTEM", "DATABASE", "USER")),
    *("SELECT ANY DICTIONARY", "SELECT ANY TRANSACTION", "SET CONTAINER", "LOGMINING"),
    *("UNLIMITED TABLESPACE", "DROP USER", "GRANT ANY PRIVILEGE", "CREATE ANY SEQUENCE"),
    *("EXEMPT ACCESS POLICY", "EXEMPT REDACTION POLICY"),
}
PACKAGES = ("DBMS_LOCK", "DBMS_LOGMNR", "DBMS_LOGMNR_D", "DBMS_FLASHBACK")  # that need a grant
ROLES = {
    "CONNECT": {"CREATE SESSION", "SET CONTAINER"},
    "RESOURCE": {"CREATE TABLE", "CREATE SEQUENCE", "CREATE TRIGGER"},
    "SELECT_CATALOG_ROLE": set(),
    "EXECUTE_CATALOG_ROLE": set(),
    "DBA": SYSTEM_PRIVILEGES | {"SELECT_CATALOG_ROLE", "EXECUTE_CATALOG_ROLE"},
}


@dataclass
class User:
    name: str
    id: int
    password: str | None = None
    rights: set = field(default_factory=set)  # privileges, roles, and (privilege, object)
    has_quota: bool = False
    is_locked: bool = False
    sees_containers: bool = False  # from the root, the rows that V$ views have for a PDB
    is_oracles: bool = False

    def has(self, *rights):
        return any(
            right in self.rights or any(right in ROLES[role] for role in ROLES.keys() & self.rights)
            for right in rights
        )

    def has_space(self):
        return self.has_quota or self.has("UNLIMITED TABLESPACE")


class Container:
    def __init__(self, number, name):
        self.id = number  # 0 in a database that has no containers
        self.name = name
        self.dbid = DBID + (number if number > 1 else 0)
        self.resetlogs_scns = [1]  # of each incarnation of a PDB
        self.policies = set()  # ACCESS or REDACTION, and a table's owner and name
        self.tables = {}
        self.logging = set()  # MIN, FORCE, ALL, PRIMARY KEY, UNIQUE, FOREIGN KEY
        self.named_locks = {}
        self.sequences = {}  # by owner and name
        name, password = ADMINISTRATOR
        self.users = {
            "SYS": User("SYS", 0, is_oracles=True),
            "OUTLN": User("OUTLN", 13, has_quota=True, is_locked=True, is_oracles=True),
            name: User(name, 9, password, {"DBA"}, sees_containers=True, is_oracles=True),
        }

    def find_index(self, owner, name):
        for table in self.tables.values():
            for index in table.indexes:
                if (table.owner, index.name) == (owner, name):
                    return table, index
        return None


class Database:
    def __init__(self, nodes, pdbs, traps, seed):
        self.changed = threading.Condition()
        self.root = Container(1, "CDB$ROOT") if pdbs else Container(0, NAME)
        self.containers = {self.root.name: self.root}
        self.containers |= {name: Container(number, name) for number, name in enumerate(pdbs, 3)}
        self.sessions = {}
        self.version = 19
        self.character_set = "AL32UTF8"
        self.oldest_undo = 0
        self.new_object_id = itertools.count(73000).__next__
        self.new_session_id = itertools.count(100).__next__
        self.redo = Redo(nodes, traps, seed)

    def transactions(self):
        return [each.transaction for each in self.sessions.values() if each.transaction]
