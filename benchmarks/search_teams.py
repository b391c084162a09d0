"""CPU time of the client's conversions and of reading a search team's files, by input size.

Run with `python -m benchmarks.search_teams`.
"""

import io
import json
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

import cranfield
from cranfield.formats.files import Upload
from cranfield.formats.judges import SeveralJudgesError
from poolhouse.client.run_files import open_run

ROW_COUNTS = (1_000, 200_000)
DOCUMENTS_PER_QUERY = 100


def build_operations(row_count: int) -> dict[str, Callable[[], object]]:
    indexes = np.arange(row_count)
    keys = pd.DataFrame(
        {
            "query": [f"red boots {index // DOCUMENTS_PER_QUERY}" for index in indexes],
            "docid": [f"d{index}" for index in indexes],
        }
    )
    grades = pd.Series(indexes % 4, dtype="Int64")
    run = pd.DataFrame({"qid": indexes // 1000, "docno": keys["docid"], "score": -indexes / 7})
    labels = pd.DataFrame({"id": keys["docid"], "label": "cat"})
    ratings = keys.assign(rating=grades).to_csv(index=False)
    book = keys.assign(Ann=grades, Bo=grades.where(indexes % 2 == 0), Cy=grades).to_csv(index=False)
    entries = [
        {"query": query, "ratings": [{"docId": name, "rating": "0.6"} for name in rows["docid"]]}
        for query, rows in keys.groupby("query")
    ]
    judgment_list = json.dumps({"judgmentRatings": entries})

    def read_text(reader: Callable[[Upload], object], text: str) -> None:
        with suppress(SeveralJudgesError):
            reader(Upload("file", io.BytesIO(text.encode())))

    def serialize_frame(frame: pd.DataFrame) -> None:
        with open_run(frame, "tag"):
            pass

    return {
        "submit_run: serialize a ranking": lambda: serialize_frame(run),
        "submit_run: serialize labels": lambda: serialize_frame(labels),
        "check_run on a frame": lambda: cranfield.check_run(run),
        "Quepid ratings as qrels": lambda: read_text(cranfield.read_qrels, ratings),
        "Quepid book of 3 judges as qrels": lambda: read_text(cranfield.read_qrels, book),
        "Quepid book as topics": lambda: read_text(cranfield.read_topics, book),
        "OpenSearch list as qrels": lambda: read_text(cranfield.read_qrels, judgment_list),
    }


def main() -> None:
    for operation in build_operations(ROW_COUNTS[0]).values():
        operation()  # imports the lazy modules
    for row_count in ROW_COUNTS:
        for name, operation in build_operations(row_count).items():
            start = time.process_time()
            operation()
            print(f"{name}\t{row_count:,} rows\t{(time.process_time() - start) * 1000:,.0f} ms")


if __name__ == "__main__":
    main()
