"""The command line. It only parses options, calls the library and prints."""

import logging
import sys

import click

from lesionlab.cli import data_commands, image_commands, model_commands, page_commands
from lesionlab.cli.process import plugin, set_up_process
from lesionlab.cli.terminal import clear_progress
from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import log
from lesionlab.core.text import DISCLAIMER, printable
from lesionlab.core.version import __version__

# Click, not Typer, whose imports alone would take a quarter of a cold start.
app = click.version_option(__version__, message="lesionlab %(version)s")(
    click.Group(
        commands=[
            *(image_commands.analyze, image_commands.segment, image_commands.features),
            *(
                data_commands.evaluate,
                data_commands.compare,
                data_commands.audit,
                data_commands.split,
            ),
            *(
                model_commands.train,
                model_commands.calibrate,
                model_commands.info,
                model_commands.export,
            ),
            *(page_commands.serve, page_commands.change),
        ],
        help=f"Outline, measure and classify skin lesions; train and evaluate models. {DISCLAIMER}",
        context_settings={
            "help_option_names": ["-h", "--help"],
            "max_content_width": 100,
            "show_default": True,
        },
    )
)
for _command in app.commands.values():
    plugin(_command)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        clear_progress()
        print("\n".join(map(printable, record.getMessage().split("\n"))), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    set_up_process(training=bool({"train", "compare"} & {*(arguments or sys.argv[1:])[:1]}))
    try:
        sys.exit(app(arguments, prog_name="lesionlab", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        sys.exit(130)  # Ctrl-C; Click's own status would mean "finished"
    except LesionlabError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory; close other programs, or use fewer --workers.")
    except OSError as error:
        _fail(
            f"{error.filename or 'A file'}: {error.strerror or error}; check the path, "
            "its permissions and free space."
        )


def _fail(message: str) -> None:
    # After a blank line, a message may show a file.
    sentence, gap, shown = message.partition("\n\n")
    lines = "\n".join(map(printable, shown.split("\n")))
    print(f"Error: {printable(sentence)}{gap}{lines}", file=sys.stderr)
    sys.exit(2)
