"""`python -m scripts.bench [NAME ...] [--device cuda]`"""

import argparse
import warnings

import torch

from scripts.bench import alignment, commands, dependence, fits, flows, rgm, scaling, sdrl, tables

ON_ANY_DEVICE = (rgm.mmd, rgm.sinkhorn, rgm.wasserstein, sdrl.table1, sdrl.densenet, flows.flow_steps)
ON_CPU = (
    fits.fits,
    alignment.pbmc,
    alignment.align,
    dependence.dcov,
    rgm.convex,
    commands.commands,
    tables.reading,
    tables.applying,
    flows.sampling,
    tables.startup,
    scaling.scaling,
)


def main() -> None:
    benchmarks = {function.__name__: function for function in (*ON_ANY_DEVICE, *ON_CPU)}
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"some of: {' '.join(benchmarks)}")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if unknown := set(given.names) - set(benchmarks):
        parser.error(f"there is no benchmark {unknown.pop()}; choose from {' '.join(benchmarks)}")
    names = given.names or [name for name, run in benchmarks.items() if given.device == "cpu" or run in ON_ANY_DEVICE]
    hardware = torch.cuda.get_device_name() if given.device == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"torch {torch.__version__}, {hardware}\n")
    print("| Work | Beside | Ours | Theirs | Ratio | Quality, ours first |\n" + "|---" * 6 + "|")
    for name in names:
        torch.manual_seed(0)
        try:
            for row in benchmarks[name](given.device):
                print(row, flush=True)
        except (FileNotFoundError, ImportError) as error:
            print(f"| {name} | missing: {error} | | | | |")


if __name__ == "__main__":
    main()
