"""Real databases for the SQL export's tests. Each loads a CSV file with its own importer."""

import contextlib
import csv
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from tests.tools import require, wait_for

TIME_ZONE = "Asia/Kolkata"  # not UTC, so that a conversion that depends on the session shows


def read_header(path):
    with path.open(newline="", encoding="utf-8") as file:
        return next(csv.reader(file))


def quote_identifier(name, quote='"'):
    return quote + name.replace(quote, quote * 2) + quote


def format_columns(path, types, quote='"'):
    return ", ".join(
        f"{quote_identifier(name, quote)} {types.get(name, 'TEXT')}" for name in read_header(path)
    )


class SQLite:
    """Imports with the sqlite3 shell, which makes every column text unless the table exists."""

    dialect = "sqlite"

    def __init__(self, directory):
        self.shell = require(shutil.which("sqlite3"), "needs the sqlite3 shell")
        self.path = directory / "test.db"

    def load_csv(self, path, types):
        self.path.unlink(missing_ok=True)
        create = [f"CREATE TABLE t ({format_columns(path, types)})"] if types else []
        load = f".import --csv {'--skip 1' * bool(types)} '{path}' t"
        subprocess.run([self.shell, self.path, *create, load], check=True, capture_output=True)

    def select(self, expression):
        query = f"SELECT {expression} FROM t"
        with contextlib.closing(sqlite3.connect(self.path)) as connection:
            values = [value for (value,) in connection.execute(query)]
        # The shell may be an older release, with a smaller parser stack.
        subprocess.run(
            [self.shell, "-bail", self.path], input=query.encode(), check=True, capture_output=True
        )
        return values


class DuckDB:
    """Imports with read_csv, which infers the types that are not given."""

    dialect = "duckdb"

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute(f"SET TimeZone = '{TIME_ZONE}'")

    def load_csv(self, path, types):
        options = "header = true, delim = ',', quote = '\"', escape = '\"'" + ", types = ?" * bool(types)
        parameters = [str(path), *[types] * bool(types)]
        self.connection.execute(f"CREATE OR REPLACE TABLE t AS FROM read_csv(?, {options})", parameters)

    def select(self, expression):
        return [value for (value,) in self.connection.execute(f"SELECT {expression} FROM t").fetchall()]


class PostgreSQL:
    """Imports with COPY, into text columns unless their types are given."""

    dialect = "postgresql"

    def __init__(self, connection):
        self.connection = connection

    def load_csv(self, path, types):
        self.connection.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t ({format_columns(path, types)})")
        with self.connection.cursor().copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(path.read_bytes())

    def select(self, expression):
        return [value for (value,) in self.connection.execute(f"SELECT {expression} FROM t")]


class MySQL:
    """Imports with LOAD DATA, into text columns unless their types are given."""

    dialect = "mysql"

    def __init__(self, connection):
        self.cursor = connection.cursor()

    def load_csv(self, path, types):
        self.cursor.execute("DROP TABLE IF EXISTS t")
        self.cursor.execute(f"CREATE TABLE t ({format_columns(path, types, '`')})")
        self.cursor.execute(
            f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE t FIELDS TERMINATED BY ',' ENCLOSED BY '\"' "
            "ESCAPED BY '' IGNORE 1 LINES"
        )

    def select(self, expression):
        self.cursor.execute(f"SELECT {expression} FROM t")
        return [value for (value,) in self.cursor.fetchall()]


@contextlib.contextmanager
def run_server(initialize, serve, socket_name):
    """Run a server in a temporary directory, which replaces {} in the commands. Yields its socket's path."""
    user = "nobody" if os.geteuid() == 0 else None  # neither server runs as root
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        settings = {
            "user": user,
            "cwd": directory,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        subprocess.run([each.format(directory) for each in initialize], check=True, **settings)
        with subprocess.Popen([each.format(directory) for each in serve], **settings) as server:
            try:
                socket = Path(directory, socket_name)
                wait_for(lambda: socket.exists() or server.poll() is not None)
                yield socket
            finally:
                server.terminate()


@contextlib.contextmanager
def start_postgresql():
    import psycopg

    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    programs = (
        Path(require(shutil.which("initdb", path=path), "needs PostgreSQL's initdb and postgres"))
        .resolve()
        .parent
    )
    initialize = [f"{programs}/initdb", "-D", "{}", "-U", "test", "-E", "UTF8", "--locale=C", "--no-sync"]
    serve = [f"{programs}/postgres", "-D", "{}", "-k", "{}", "-p", "5432", "-h", "", "-F", "--jit=off"]
    with run_server(initialize, serve, ".s.PGSQL.5432") as socket:
        address = {"host": str(socket.parent), "port": 5432, "user": "test", "dbname": "postgres"}
        ping = [programs / "pg_isready", "-q", "-h", socket.parent, "-p", "5432", "-U", "test"]
        wait_for(lambda: subprocess.run(ping).returncode == 0)
        with psycopg.connect(**address, autocommit=True, options=f"-c timezone={TIME_ZONE}") as connection:
            yield PostgreSQL(connection)


@contextlib.contextmanager
def start_mysql(mysqld):
    import pymysql

    common = [mysqld, "--no-defaults", "--datadir={}/data"]
    serve = [
        *common,
        "--socket={}/socket",
        "--skip-networking",
        "--mysqlx=0",
        "--local-infile",
        "--skip-log-bin",
    ]
    with run_server([*common, "--initialize-insecure"], serve, "socket") as socket:
        with pymysql.connect(unix_socket=str(socket), user="root", local_infile=True) as connection:
            for statement in ("CREATE DATABASE test", "USE test", "SET time_zone = '+00:00'"):
                connection.cursor().execute(statement)
            yield MySQL(connection)
