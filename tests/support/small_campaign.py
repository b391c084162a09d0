"""Input files and hand-computed scores of a small campaign, for end-to-end tests."""

import gzip

PASSWORD = "a long enough phrase"
FILES = {
    "en.jsonl": b'{"id": "EN-1", "text": "Otters eat fish."}\n'
    b'{"id": "EN-2", "text": "Trams run late."}\n',
    "de.sgml": b"<DOC><DOCNO>DE-1</DOCNO><TEXT>Otter fressen Fisch.</TEXT></DOC>\n"
    b"<DOC><DOCNO>DE-2</DOCNO><TEXT>Der Regen bleibt aus.</TEXT></DOC>\n",
    "topics-en.trec": b"<top>\n<num> Number: 1\n<title> otters\n</top>\n"
    b"<top>\n<num> Number: 2\n<title> trams\n</top>\n",
    "topics-de.tsv": "1\tOtter\n2\tStraßenbahnen\n".encode(),
    "bad.txt": b"1 Q0 EN-1 1 2 x\n1 Q0 FR-9 2 1 x\n",
    "good.txt.gz": gzip.compress(
        b"1 Q0 EN-1 1 3 x\n1 Q0 DE-2 2 2 x\n1 Q0 DE-1 3 1 x\n2 Q0 EN-1 1 2 x\n2 Q0 EN-2 2 1 x\n"
    ),
}
POOL_SIZE = 5
RELEVANT = {("1", "EN-1"), ("1", "DE-1"), ("2", "EN-2")}
# Topic 1 has its relevant documents at ranks 1 and 3, and topic 2 its one at rank 2.
AP = ((1 + 2 / 3) / 2 + 1 / 2) / 2
# Topic 1: English spans rank 1 and German ranks 2 to 3. Topic 2: English spans ranks 1 to 2.
P_LD_AT_10 = ((1 + 2 / 3) / 10 + 1 / 2 / 10) / 2
