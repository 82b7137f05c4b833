"""Checks for `scripts.compare.sampler`: whether samples give people away, keep totals, and scale to a million rows."""

import json
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from faker import Faker

from rgm_sdrl import RGMSampler, Trainer
from scripts.compare.histories import load_panel
from scripts.compare.tables import load_table, print_header, print_means

_LOCALES = ("en_US", "de_DE", "fr_FR", "pt_BR", "pl_PL", "ru_RU", "el_GR", "ja_JP", "zh_CN", "ko_KR")
_PROVIDERS = ("name", "street_address", "license_plate", "user_name", "phone_number", "ssn")
_MATCHES = ["matched_people", "matched_people_among_real", "near_people", "near_people_among_real"]
_ROWS_FOR_TOTALS = 200_000


def payroll(people: int, seed: int) -> pd.DataFrame:
    """Twelve payslips for each person, and no id."""
    rng = np.random.default_rng(seed)
    staff = pd.DataFrame(
        {
            "born": pd.Timestamp("1960") + pd.to_timedelta(rng.integers(14_000, size=people), "D"),
            "salary": rng.lognormal(8.2, 0.3, people).round(),
            "km": rng.gamma(3, 5, people).round(1),
            "team": rng.choice(["north", "south", "office"], people),
        }
    )
    slips = staff.loc[staff.index.repeat(12)].reset_index(drop=True)
    slips["month"] = np.tile(np.arange(1, 13), people)
    slips["overtime"] = rng.poisson(np.where(slips["team"] == "office", 1, 4) * (1 + (slips["month"] > 10)))
    return slips


def orders(customers: int, seed: int) -> pd.DataFrame:
    """About ten for each customer, with heavy-tailed sales."""
    rng = np.random.default_rng(seed)
    person = np.arange(customers).repeat(rng.geometric(0.1, customers))
    rows = len(person)
    days = rng.choice(pd.bdate_range("2020", "2024"), rows)
    shelf = rng.integers(8, size=rows)
    units = rng.poisson(2, rows) + 1
    sales = units * rng.lognormal(rng.normal(1, 0.5, customers)[person] + 0.4 * shelf, 1)
    table = {
        "customer_id": person + 10_000 * (1 + seed),
        "segment": rng.choice(["home", "firm", "school"], customers)[person],
        "age": rng.integers(18, 80, customers)[person],
        "day": days + pd.to_timedelta(rng.choice([9, 12, 13, 19], rows), "h"),
        "shelf": np.array(list("ABCDEFGH"))[shelf],
        "units": units,
        "sales": sales.round(2),
        "profit": (sales * rng.normal(0.2, 0.15, rows)).round(2),
    }
    return pd.DataFrame(table).sort_values(["customer_id", "day"], ignore_index=True)


def _matches(training: pd.DataFrame, held_out: pd.DataFrame, seed: int) -> list[float]:
    sampler = RGMSampler(random_state=seed).fit(training)
    return sampler.report(held_out).loc[[*_MATCHES, "copied_values"], "sampler"].tolist()


def matches(seeds: int) -> None:
    print_header(["Exact matches", "among real people", "Near matches", "among real people", "Copied values"])
    cases: dict[str, Callable[[int], tuple[pd.DataFrame, pd.DataFrame]]] = {
        "visits": lambda seed: load_panel("visits", seed),
        "payroll of 40, no id": lambda seed: (payroll(40, seed), payroll(20, 100 + seed)),
        "payroll of 300, no id": lambda seed: (payroll(300, seed), payroll(20, 100 + seed)),
    }
    for name, tables in cases.items():
        try:
            print_means(name, [_matches(*tables(seed), seed) for seed in range(seeds)], [".4f"] * 5)
        except FileNotFoundError as error:
            print(f"| {name} | missing: {error} |")


def _leaking_columns(locale: str, seed: int) -> int:
    """Under headers that say nothing. Training is short, since it has no say in which text is kept."""
    fake = Faker(locale)
    fake.seed_instance(seed)
    people = pd.DataFrame({f"c{n}": [getattr(fake, kind)() for _ in range(60)] for n, kind in enumerate(_PROVIDERS)})
    rows = people.assign(customer_id=np.arange(60) + 1000).loc[people.index.repeat(8)]
    rows["sum"] = np.random.default_rng(seed).gamma(2, 50, len(rows)).round(2)
    sampler = RGMSampler(trainer=Trainer(steps=5), random_state=seed).fit(rows)
    samples = sampler.sample(groups=300, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        sampler.save(Path(folder) / "model")
        saved = (Path(folder) / "model" / "model.json").read_text(encoding="utf-8")
    is_saved = people.map(lambda value: json.dumps(value) in saved or f'"{value}"' in saved)
    return sum(samples[name].astype(str).isin(people[name]).any() or is_saved[name].any() for name in people)


def locales(seeds: int) -> None:
    leaks = sum(_leaking_columns(locale, seed) for locale in _LOCALES for seed in range(seeds))
    print(f"{leaks} of {seeds * len(_LOCALES) * len(_PROVIDERS)} identifying columns reach a sample or a saved model.")


def _total_shares(table: pd.DataFrame, columns: list[str], group: str | None, seed: int) -> list[float]:
    """The totals of as many rows, or people, as the table has, over the real ones. It is a mean over many draws."""
    sampler = RGMSampler(random_state=seed).fit(table, groups=group or False)
    heads = table[group].nunique() if group else len(table)
    times = _ROWS_FOR_TOTALS // len(table)
    samples = sampler.sample(groups=times * heads, random_state=0) if group else sampler.sample(times * heads, 0)
    return (samples[columns].sum() / times / table[columns].sum()).tolist()


def totals(seeds: int) -> None:
    print_header(["Column", "Sampled total over the real one", "Least", "Greatest"])
    cases: dict[str, tuple[Callable[[int], pd.DataFrame], list[str], str | None]] = {
        "orders, as rows": (lambda seed: orders(500, seed).drop(columns="customer_id"), ["sales", "profit"], None),
        "orders, as histories": (lambda seed: orders(500, seed), ["sales", "profit"], "customer_id"),
        "hpc_data": (lambda _: load_table("hpc_data")[0], ["compounds", "input_fields", "num_pending"], None),
    }
    for name, (table, columns, group) in cases.items():
        shares = np.array([_total_shares(table(seed), columns, group, seed) for seed in range(seeds)])
        for column, own in zip(columns, shares.T):
            print(f"| {name} | {column} | {own.mean():.3f} | {own.min():.3f} | {own.max():.3f} |", flush=True)


def million(_: int) -> None:
    """The memory is the process's peak, so run this check alone."""
    table = orders(100_000, 0)
    start = time.process_time()
    RGMSampler(random_state=0).fit(table)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{len(table):,} rows of 100,000 people: {time.process_time() - start:.0f} CPU seconds, {gigabytes:.1f} GB.")


def _orders_loss(seed: int) -> float:
    """The mean AUC of the report's two detectors, plus the error of a total."""
    report = RGMSampler(random_state=seed).fit(orders(200, seed)).report(orders(600, 100 + seed))["sampler"]
    return report[["detector_auc", "row_detector_auc"]].mean() + abs(report["total of sales"] - 1)


def _payroll_loss(seed: int) -> float:
    """The AUC of a detector of rows, plus the share of near matches."""
    report = RGMSampler(random_state=seed).fit(payroll(40, seed)).report(payroll(200, 100 + seed))["sampler"]
    return report["detector_auc"] + report["near_people"]


CHECKS = {"matches": matches, "locales": locales, "totals": totals, "million": million}
ABLATION_CASES: dict[str, Callable[[int], float]] = {"orders": _orders_loss, "payroll": _payroll_loss}
