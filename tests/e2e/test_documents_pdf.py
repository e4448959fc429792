"""PDF files, through `reviewfleet extract`."""

import random
import shutil

import pytest

from support import run
from support.documents import extract, pdf, pdf_text, picture, refusal

WHOLE_PAGE = b"q 612 0 0 792 0 0 cm /Image Do Q\n"
UPSIDE_DOWN = b"q -612 0 0 -792 612 792 cm /Image Do Q\n"
CLAUSE = "The supplier delivers the goods by the first of March."


@pytest.fixture
def without_ocr(tmp_path):
    for tool in ("pdfinfo", "pdftotext", "pdfimages", "pdfdetach", "pdftoppm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    return {"PATH": str(tmp_path)}


def test_form_feeds_part_the_pages_and_a_blank_one_is_no_gap():
    result = extract(pdf("One", b"", "Three"))
    assert result == {
        "text": "One\n\f\fThree\n",
        "document": {"format": "pdf", "pages": 3, "characters": 12},
        "gaps": [],
    }


def test_columns_are_read_one_after_the_other():
    page = b"".join(
        pdf_text(f"{side} {row}", x, 720 - 16 * row) for side, x in (("left", 72), ("right", 320)) for row in (1, 2)
    )
    assert extract(pdf(page))["text"] == "left 1\nleft 2\nright 1\nright 2\n"


def test_a_scan_is_read_even_with_a_stamp_on_it():
    result = extract(pdf("Typed", WHOLE_PAGE, WHOLE_PAGE + pdf_text("Scanned copy", y=30), image=picture(CLAUSE)))
    assert [CLAUSE in page for page in result["text"].split("\f")] == [False, True, True]
    assert (result["document"]["ocr_pages"], result["gaps"]) == ([2, 3], [])


def test_a_scanned_form_is_read_under_what_was_typed_on_it():
    typed = b"".join(pdf_text("The buyer is Example Trading Limited of London.", y=600 - 20 * row) for row in range(8))
    text = extract(pdf(WHOLE_PAGE + typed, image=picture(CLAUSE)))["text"]
    assert (text.count(CLAUSE), text.count("Example Trading")) == (1, 8)


def test_a_scan_that_has_its_text_keeps_it():
    result = extract(pdf(WHOLE_PAGE + b"3 Tr " + pdf_text(CLAUSE), image=picture(CLAUSE)))
    assert (result["text"], "ocr_pages" in result["document"]) == (CLAUSE + "\n", False)


def test_a_scan_may_be_upside_down():
    scan = picture(b"".join(pdf_text(CLAUSE, y=720 - 20 * row) for row in range(6)))
    assert extract(pdf(UPSIDE_DOWN, image=scan))["text"].count(CLAUSE) == 6


def test_a_picture_among_text_is_read():
    strip = picture(CLAUSE, "-gray", "-H", "300")
    result = extract(pdf(pdf_text("As agreed:") + b"q 612 0 0 144 0 400 cm /Image Do Q", image=strip))
    assert result["text"] == f"As agreed:\n[Picture] {CLAUSE}\n"


def test_an_illegible_page_is_a_gap():
    noise = b"P5\n40 50\n255\n" + random.Random(1).randbytes(2000)
    assert [(gap["code"], gap["page"]) for gap in extract(pdf("Typed", WHOLE_PAGE, image=noise))["gaps"]] == [
        ("page_unread", 2)
    ]


def test_without_tesseract_a_scan_is_a_gap_or_a_refusal(without_ocr):
    scan = picture(CLAUSE)
    done = run("extract", "-", input=pdf("Typed", WHOLE_PAGE, image=scan), text=False, env=without_ocr)
    assert done.stdout == b"Typed\n\f"
    assert done.stderr == b"gap: page 2 was not read: it needs OCR, and tesseract is not installed (page_unread)\n"
    assert "needs OCR" in refusal(pdf(WHOLE_PAGE, image=scan), env=without_ocr)


def test_a_missing_tool_is_named(tmp_path):
    assert "poppler-utils" in refusal(pdf("Text"), env={"PATH": str(tmp_path)})


def test_a_damaged_page_does_not_pass_for_blank():
    gaps = extract(pdf("Fine", b"BT /Missing 12 Tf (Lost) Tj ET"))["gaps"]
    assert ("page_unread", 2) in [(gap["code"], gap["page"]) for gap in gaps]


def test_the_page_limit():
    assert extract(pdf(*["Page"] * 5000))["document"]["pages"] == 5000
    assert "has 5001 pages, and the limit is 5000" in refusal(pdf(*["Page"] * 5001))


def test_a_file_cut_short_is_refused():
    assert "document_unreadable" in refusal(pdf("Text")[:200])
