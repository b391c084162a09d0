"""Fuzz every file reader: `make fuzz-readers ARGS="[--seconds N] [READER]..."`.

A reader must return a result or raise InputError. atheris mutates small samples on one core, guided
by coverage. The first input that causes each distinct failure is saved in --faults, and the run
continues. atheris requires Python 3.14, so every module imported here must run on it.
"""

import argparse
import io
import os
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

from benchmarks.fuzz_samples import DICTIONARY_TOKENS

with atheris.instrument_imports(include=["cranfield", "poolhouse.campaign_file.schema"]):
    # The readers import these lazily, which would leave them uninstrumented.
    import cranfield.formats.archives
    import cranfield.formats.parquet
    import cranfield.formats.ranx_json
    import cranfield.formats.sheet_text  # noqa: F401
    from benchmarks.fuzz_targets import READERS
    from cranfield.diagnostics import InputError
    from cranfield.formats.files import Upload

MAX_FILE_BYTES = 2**13
INPUT_TIMEOUT_SECONDS = 20


def fuzz_reader(name: str, seconds: int, output_directory: Path, scratch_directory: Path) -> None:
    """Fuzz the reader `name` for `seconds`. Does not return: libFuzzer exits the process."""
    read, samples = READERS[name]
    corpus, dictionary_path = scratch_directory / "corpus", scratch_directory / "words"
    corpus.mkdir()
    for number, sample in enumerate(samples):
        (corpus / str(number)).write_bytes(sample)
    escaped = ("".join(f"\\x{byte:02x}" for byte in token) for token in DICTIONARY_TOKENS)
    dictionary_path.write_text("".join(f'"{token}"\n' for token in escaped))

    def test_one_input(content: bytes) -> None:
        try:
            try:
                read(Upload(str(scratch_directory / "file"), io.BytesIO(content)))
            except InputError as error:
                str(error).encode()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A Polars panic is not an Exception.
            frames = traceback.extract_tb(error.__traceback__)
            project_frame = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            failure_path = (
                output_directory
                / f"{name}-{type(error).__name__}-{project_frame.name}-{project_frame.lineno}"
            )
            if not failure_path.exists():
                failure_path.write_bytes(content)
                print(f"{failure_path}: {error!r:.300}", flush=True)

    options = {
        "max_total_time": seconds,
        "max_len": MAX_FILE_BYTES,
        "timeout": INPUT_TIMEOUT_SECONDS,
        "dict": dictionary_path,
        "artifact_prefix": output_directory / f"{name}-",
        "verbosity": 0,
        "print_final_stats": 1,
    }
    flags = [f"-{option}={value}" for option, value in options.items()]
    atheris.Setup([name, *flags, str(corpus)], test_one_input)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help=", ".join(READERS))
    parser.add_argument("--seconds", type=int, default=20, help="for each reader")
    parser.add_argument("--faults", type=Path, default=Path("build/fuzz"))
    args = parser.parse_args()
    if unknown := set(args.readers) - set(READERS):
        parser.error(f"unknown reader {unknown.pop()!r}; choose from {', '.join(READERS)}")
    args.faults.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    failed = False
    for name in args.readers or READERS:
        with TemporaryDirectory() as directory:
            log = Path(directory, "log")
            # Forking is safe, because Polars has not run a query yet.
            if (child_pid := os.fork()) == 0:
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
                fuzz_reader(name, args.seconds, args.faults, Path(directory))
            has_crashed = os.waitpid(child_pid, 0)[1] != 0
            log_text = log.read_text(errors="replace")
        executions = log_text.partition("number_of_executed_units:")[2].split()[:1]
        failure_count = len(list(args.faults.glob(f"{name}-*")))
        print(
            log_text[-2000:] * has_crashed
            + f"{name}: {''.join(executions)} files, {failure_count} faults",
            flush=True,
        )
        failed |= has_crashed or failure_count > 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
