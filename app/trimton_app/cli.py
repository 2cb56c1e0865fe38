"""`trimton-server`"""

from pathlib import Path

import click

from trimton_app.auth.commands import token
from trimton_store.command import ServiceCommand
from trimton_store.database import Database
from trimton_store.migrate import migrate
from trimton_store.settings import load_settings
from trimton_store.transfer import import_sqlite


@click.group(cls=ServiceCommand, invoke_without_command=True, commands=[token])
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.version_option(package_name="trimton")
@click.pass_context
def main(context: click.Context, host: str, port: int) -> None:
    """Serve the API and the dashboard. With no TRIMTON_BROKER_URL, run the jobs too."""
    if context.invoked_subcommand is None:
        from trimton_app.server import serve  # slow to import, and the other commands do without it

        serve(load_settings(), host, port)


@main.command("migrate")
def migrate_only() -> None:
    """Bring the database up to date, and exit."""
    migrate(Database(load_settings()))


@main.command("import-sqlite")
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path), required=False)
def import_file(path: Path | None) -> None:
    """Copy all of a SQLite database into the unused Postgres of TRIMTON_DATABASE_URL.

    PATH is TRIMTON_HOME's by default, and is left as it is. Cases keep their addresses, and tokens go on working.
    """
    settings = load_settings()
    for table, rows in import_sqlite(path or settings.home / "trimton.db", settings).items():
        click.echo(f"{table}\t{rows}")
