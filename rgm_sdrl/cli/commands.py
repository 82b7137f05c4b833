"""Finds the command that a line names, and turns its errors into a message and an exit status."""

import gc
import sys

from rgm_sdrl import __version__
from rgm_sdrl.cli import model_commands, run_commands
from rgm_sdrl.experiments.messages import EXPECTED, explain, speak_plainly
from rgm_sdrl.progress import showing

_COMMANDS = model_commands.COMMANDS | run_commands.COMMANDS
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

HELP = """\
rgm-sdrl: maps between point clouds (RGM), and Gaussian features (SDRL)

Train. Finished runs are skipped; interrupted ones continue.
  rgm-sdrl method=rgm dataset=mnist
  rgm-sdrl method=rgm dataset=pair dataset.x=atac.csv dataset.y=rna.csv
  rgm-sdrl method=rgm dataset=table dataset.path=rows.csv
  rgm-sdrl method=sdrl dataset=table dataset.path=wine.csv dataset.target=grade
  rgm-sdrl method=posterior dataset=table dataset.path=runs.csv dataset.target=a
  rgm-sdrl -m method=rgm dataset=segment_circle method.lam=1,100,10000
Common keys: seed, budget=smoke|quick|paper, force, output_root, trainer.steps,
trainer.device, method.lam, method.n_components. rgm-sdrl explain shows all.

Use a run. Files are CSV, TSV, xlsx, Parquet, npy, npz, mtx, h5ad and others.
  rgm-sdrl transform RUN_DIR new.csv -o out.csv     (also: inverse-transform)
  rgm-sdrl predict RUN_DIR new.csv -o out.csv       (--quantiles 0.05,0.95)
  rgm-sdrl match RUN_DIR x.csv y.csv -o out.csv
  rgm-sdrl sample RUN_DIR -n 1000 -o out.csv        (or --groups; also: impute)

Report.
  rgm-sdrl reproduce rgm-table2 [--plan]        a paper's table or figure
  rgm-sdrl report [SWEEP_DIR]                   every target, or one sweep
  rgm-sdrl list                                 the options, and past runs

rgm-sdrl COMMAND --help gives a command's own options."""


def run(arguments: list[str]) -> int:
    """Carry out a command line, and return its exit status."""
    speak_plainly()
    try:
        if arguments and arguments[0] in _COMMANDS:
            with showing(arguments[0] != "reproduce"):  # whose jobs go by trainer.progress
                return _COMMANDS[arguments[0]](arguments[1:])
        if not arguments or {"-h", "--help", "help"} & set(arguments):
            print(HELP)
        elif arguments == ["--version"]:
            print(__version__)
        else:
            return run_commands.train(arguments)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        sys.stdout = None
    except EXPECTED as error:
        print(f"error: {explain(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        again = "; without force=true it also keeps the jobs that finished" * ("force=true" in arguments)
        print(f"interrupted; the same command continues from the last checkpoint{again}", file=sys.stderr)
        return 130
    return 0


def main() -> None:
    # Importing torch and scikit-learn makes a million lasting objects. Searching them for garbage, again and again
    # and once more at exit, would be a quarter of a short command.
    if sys.argv[1:2] and sys.argv[1] in model_commands.COMMANDS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
