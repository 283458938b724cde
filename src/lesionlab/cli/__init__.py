"""The command line. It only parses options, calls the library and prints."""

import logging
import os
import sys
from typing import Annotated

import typer

from lesionlab.cli import data_commands, image_commands, model_commands
from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import log
from lesionlab.core.text import DISCLAIMER, printable
from lesionlab.core.version import __version__

# Plain help, because importing Rich would double the time that --help takes.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(image_commands.analyze, image_commands.segment, image_commands.features),
    *(model_commands.train, data_commands.evaluate, data_commands.compare),
    *(data_commands.audit, data_commands.split),
    *(model_commands.calibrate, model_commands.serve, model_commands.info),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lesionlab {__version__}")
        raise typer.Exit


@app.callback(
    help=f"Outline, measure and classify skin lesions, and train and evaluate such models. {DISCLAIMER}"
)
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("\n".join(map(printable, record.getMessage().split("\n"))), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    # We run an image per core; libraries that also spread each call would only compete.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(arguments, prog_name="lesionlab")
    except LesionlabError as error:
        _fail(str(error))
    except OSError as error:
        _fail(
            f"{error.filename or 'A file'}: {error.strerror or error}; check the path, its permissions and free space."
        )


def _fail(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
