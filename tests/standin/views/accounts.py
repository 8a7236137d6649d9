"""The dictionary's views of users, rights and settings."""

from standin.database import ROLES, SYSTEM_PRIVILEGES
from standin.sql.definitions import TABLESPACES
from standin.views.dictionary import Y_OR_N
from standin.views.registry import view, yes


@view("ALL_USERS", "USERNAME USER_ID:n COMMON ORACLE_MAINTAINED")
@view(
    "DBA_USERS",
    "USERNAME USER_ID:n COMMON ORACLE_MAINTAINED ACCOUNT_STATUS DEFAULT_TABLESPACE=USERS",
)
def _users(session):
    for user in session.container.users.values():
        yield {
            "USERNAME": user.name,
            "USER_ID": user.id,
            "COMMON": yes(user.is_oracles or user.name.startswith("C##")),
            "ORACLE_MAINTAINED": yes(user.is_oracles, Y_OR_N),
            "ACCOUNT_STATUS": yes(user.is_locked, ("LOCKED", "OPEN")),
        }


@view("USER_USERS", "USERNAME DEFAULT_TABLESPACE=USERS")
def _own_user(session):
    yield {"USERNAME": session.user.name}


@view("DBA_TS_QUOTAS", "TABLESPACE_NAME=USERS USERNAME MAX_BYTES:n=-1")
def _quotas(session):
    return [{"USERNAME": user.name} for user in session.container.users.values() if user.has_quota]


@view("USER_TS_QUOTAS", "TABLESPACE_NAME=USERS MAX_BYTES:n=-1")
def _own_quotas(session):
    return [{}] * session.user.has_quota


@view("DBA_SYS_PRIVS", "GRANTEE PRIVILEGE")
def _system_privileges(session):
    for user in session.container.users.values():
        for name in SYSTEM_PRIVILEGES & user.rights:
            yield {"GRANTEE": user.name, "PRIVILEGE": name}


@view("SESSION_PRIVS", "PRIVILEGE")
def _privileges(session):
    return [{"PRIVILEGE": name} for name in sorted(SYSTEM_PRIVILEGES) if session.user.has(name)]


def _policies(session, kind):
    """They are only listed, and hide nothing."""
    found = session.container.policies
    return [{"OBJECT_OWNER": each[1], "OBJECT_NAME": each[2]} for each in found if each[0] == kind]


@view("DBA_POLICIES", "OBJECT_OWNER OBJECT_NAME SEL=YES ENABLE=YES")
def _access_policies(session):
    return _policies(session, "ACCESS")


@view("REDACTION_POLICIES", "OBJECT_OWNER OBJECT_NAME ENABLE=YES")
def _redaction_policies(session):
    return _policies(session, "REDACTION")


@view("SESSION_ROLES", "ROLE")
def _roles(session):
    return [{"ROLE": name} for name in ROLES if session.user.has(name)]


@view("DBA_TAB_PRIVS", "GRANTEE OWNER TABLE_NAME PRIVILEGE")
def _all_object_privileges(session):
    for user in session.container.users.values():
        for privilege, subject in (each for each in user.rights if isinstance(each, tuple)):
            owner, name = (
                ("SYS", subject) if isinstance(subject, str) else (subject.owner, subject.name)
            )
            yield {"GRANTEE": user.name, "OWNER": owner, "TABLE_NAME": name, "PRIVILEGE": privilege}


@view("ALL_TAB_PRIVS", "GRANTEE TABLE_SCHEMA TABLE_NAME PRIVILEGE")
@view("USER_TAB_PRIVS", "GRANTEE OWNER TABLE_NAME PRIVILEGE")
def _object_privileges(session):
    for privilege, subject in (each for each in session.user.rights if isinstance(each, tuple)):
        is_table = not isinstance(subject, str)
        owner = subject.owner if is_table else "SYS"
        name = subject.name if is_table else subject.replace("V$", "V_$")
        row = {"GRANTEE": session.user.name, "OWNER": owner, "TABLE_SCHEMA": owner}
        yield row | {"TABLE_NAME": name, "PRIVILEGE": privilege}


@view(
    "DBA_CONTAINER_DATA",
    "USERNAME DEFAULT_ATTR=Y OWNER OBJECT_NAME ALL_CONTAINERS=Y CONTAINER_NAME",
)
def _container_data(session):
    return [{"USERNAME": u.name} for u in session.container.users.values() if u.sees_containers]


@view(
    "DBA_SUPPLEMENTAL_LOGGING",
    "MINIMAL PRIMARY_KEY UNIQUE_INDEX FOREIGN_KEY ALL_COLUMN PROCEDURAL=NO",
)
def _supplemental_logging(session):
    kinds = session.container.logging
    names = {"PRIMARY_KEY": "PRIMARY KEY", "UNIQUE_INDEX": "UNIQUE", "FOREIGN_KEY": "FOREIGN KEY"}
    row = {column: yes(kind in kinds) for column, kind in (names | {"ALL_COLUMN": "ALL"}).items()}
    yield row | {"MINIMAL": yes(kinds - {"FORCE"})}


@view("USER_TABLESPACES", "TABLESPACE_NAME BLOCK_SIZE:n=8192 LOGGING=LOGGING FORCE_LOGGING=NO")
@view(
    "DBA_TABLESPACES",
    "TABLESPACE_NAME BLOCK_SIZE:n=8192 LOGGING=LOGGING FORCE_LOGGING=NO BIGFILE=NO",
)
def _tablespaces(session):
    return [{"TABLESPACE_NAME": name} for name in TABLESPACES]


@view("NLS_DATABASE_PARAMETERS", "PARAMETER VALUE")
def _database_parameters(session):
    yield {"PARAMETER": "NLS_CHARACTERSET", "VALUE": session.database.character_set}
    yield {"PARAMETER": "NLS_NCHAR_CHARACTERSET", "VALUE": "AL16UTF16"}
    yield {"PARAMETER": "NLS_LENGTH_SEMANTICS", "VALUE": "BYTE"}


@view("NLS_SESSION_PARAMETERS", "PARAMETER VALUE")
def _session_parameters(session):
    return [{"PARAMETER": k, "VALUE": v} for k, v in session.settings.items() if k[:3] == "NLS"]


@view("DUAL", "DUMMY=X")
def _dual(session):
    yield {}
