"""`trimton-worker`"""

import click

from trimton.errors import BadInput, CannotRun
from trimton.oracle.machine import local_gpus
from trimton_store.command import ServiceCommand
from trimton_store.logs import start_logging
from trimton_store.settings import load_settings
from trimton_worker.fleet import run_celery
from trimton_worker.site import Site, default_slots


@click.group(cls=ServiceCommand, invoke_without_command=True, subcommand_metavar="")
@click.option("--gpu-only", is_flag=True, help="Leave the CPU queue to other workers.")
@click.version_option(package_name="trimton")
@click.pass_context
def main(context: click.Context, gpu_only: bool) -> None:
    """Run jobs for the servers that share TRIMTON_DATABASE_URL and TRIMTON_BROKER_URL."""
    settings, gpus = load_settings(), local_gpus()
    if not settings.broker_url:
        raise BadInput("Set TRIMTON_BROKER_URL and TRIMTON_DATABASE_URL. Without them, trimton-server runs the jobs.")
    if gpu_only and not gpus:
        raise CannotRun("--gpu-only was given, but this machine shows no GPU that Triton supports.")
    start_logging()
    slots = settings.slots or (len(gpus) if gpu_only else default_slots(gpus))
    context.exit(run_celery(Site(settings, gpus, slots, confined=False, takes_cpu_jobs=not gpu_only)))
