"""Times `reviewfleet extract` on each format, at a usual and at a very large size.

REVIEWFLEET_BINARY=build/reviewfleet PYTHONPATH=tests python tests/bench/extraction.py
"""

import random
import subprocess
import tempfile
from pathlib import Path

from support import BINARY
from support.documents import archive, docx, list_levels, paragraph, pdf, pdf_text, picture

CLAUSES_PER_PAGE = 40
ENGLISH = "The supplier shall deliver lot {} within thirty days of the order."
CHINESE = "第{}条 乙方应当在收到订单之日起三十日内交付货物，逾期应当承担违约责任。"
NUMBERING = list_levels(("chineseCountingThousand", "第%1条"))


def clauses(pages, wording=ENGLISH):
    return [wording.format(number) for number in range(pages * CLAUSES_PER_PAGE)]


def pdf_page():
    return b"".join(pdf_text(line, y=740 - 17 * row) for row, line in enumerate(clauses(1)))


def odt(pages):
    body = "".join(f"<p>{clause}</p>" for clause in clauses(pages))
    content = f"<document-content><body><text>{body}</text></body></document-content>"
    return archive({"META-INF/manifest.xml": "<manifest/>", "content.xml": content})


FORMATS = {
    "text": (lambda pages: "\n".join(clauses(pages)).encode(), 20, 18_000),
    "text, GB18030": (lambda pages: "\r\n".join(clauses(pages, CHINESE)).encode("gb18030"), 20, 14_000),
    "HTML": (lambda pages: ("<html><p>" + "<p>".join(clauses(pages))).encode(), 20, 2000, 18_000),
    "DOCX": (
        lambda pages: docx("".join(paragraph(c, 1) for c in clauses(pages)), numbering=NUMBERING),
        20,
        2000,
        18_000,
    ),
    "ODT": (odt, 20, 2000),
    "PDF": (lambda pages: pdf(*[pdf_page()] * pages), 20, 2000),
    "PDF, scanned": (lambda pages: pdf(*[b"612 0 0 792 0 0 cm /Image Do"] * pages, image=picture(pdf_page())), 1),
    "RTF": (lambda pages: ("{\\rtf1 " + "\\par ".join(clauses(pages)) + "}").encode(), 20, 2000),
    "random bytes": (lambda pages: random.Random(1).randbytes(2800 * pages), 18_000),
}


def measure(path):
    command = ["/usr/bin/time", "-f", "%U %S %M", BINARY, "extract", path]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    user_s, system_s, peak_kib = map(float, done.stderr.splitlines()[-1].split())
    return f"{'refused' if done.returncode else 'read'} | {user_s + system_s:.2f} | {peak_kib / 1024:.0f}"


def main():
    print("| format | pages | file, MB | outcome | CPU, s | largest process, MiB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "document"
        for name, (make, *sizes) in FORMATS.items():
            for pages in sizes:
                size = path.write_bytes(make(pages))
                print(f"| {name} | {pages:,} | {size / 1e6:.2f} | {measure(path)} |", flush=True)


if __name__ == "__main__":
    main()
