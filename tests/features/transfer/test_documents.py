import io
import json
import zipfile
from datetime import date, timedelta
from email.message import EmailMessage

import pytest


def pdf(*pages, notes="", trailer="", form="", more=()):
    """Each page is one line of text. A reader finds the objects without a table of offsets."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{form}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        drawn = f"BT /F 12 Tf 20 700 Td ({text}) Tj ET" if text else ""
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F 3 0 R>>>>/Annots[{notes}]>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    objects += more
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def left_out(report):
    return {reason: skips.count for reason, skips in report.skipped.items()}


async def test_a_hit_in_a_pdf_names_the_document_and_the_page(here, owner, folder):
    manual = pdf("Fitting the boiler", "", "Error E4 means low water pressure")

    report = await here.bring(folder({"Boiler manual.pdf": manual}))

    hit = (await owner.call("memory_query", query="error E4"))["results"][0]
    assert hit["key"] == "boiler-manual-page-3"
    assert {"document:Boiler manual.pdf", "page:3"} <= set(hit["tags"])
    assert hit["untrusted_content"]
    assert left_out(report) == {"The page is blank, or a picture with no text.": 1}


async def test_a_renamed_pdf_is_not_doubled_and_a_namesake_replaces_nothing(here, folder):
    await here.bring(folder({"scan.pdf": pdf("Lease")}, "one"))
    await here.bring(folder({"lease.pdf": pdf("Lease"), "scan.pdf": pdf("Will")}, "two"))

    assert here.live() == ["scan.pdf, page 1\n\nLease", "scan.pdf, page 1\n\nWill"]


async def test_what_was_typed_on_a_pdf_is_kept(here, folder):
    notes = (
        "<</Subtype/Text/Rect[0 0 9 9]/Contents(Ask about the deposit)>>"
        "<</Subtype/Widget/FT/Tx/Rect[0 0 9 9]/T(Tenant)/V(Kim Berg)>>"
    )

    await here.bring(folder({"lease.pdf": pdf("Lease", notes=notes)}))

    assert here.live() == [
        "lease.pdf, page 1\n\nLease\n\nAsk about the deposit\n\nTenant: Kim Berg"
    ]


async def test_a_forms_choice_is_kept_and_its_hidden_field_is_not(here, folder):
    fields = [
        "<</FT/Btn/Ff 32768/T(q1)/TU(Allergy)/V/Nuts/Kids[7 0 R 8 0 R]>>",
        "<</Subtype/Widget/Rect[0 0 9 9]/Parent 6 0 R/AS/Nuts/AP<</N<</Nuts 5 0 R>>>>>>",
        "<</Subtype/Widget/Rect[0 0 9 9]/Parent 6 0 R/AS/Off/AP<</N<</Milk 5 0 R>>>>>>",
        "<</Subtype/Widget/FT/Tx/F 2/Rect[0 0 9 9]/T(Score)/V(17)>>",
    ]
    form = "/AcroForm<</Fields[6 0 R 9 0 R]>>"

    await here.bring(
        folder({"trip.pdf": pdf("Trip", notes="7 0 R 8 0 R 9 0 R", form=form, more=fields)})
    )

    assert here.live() == ["trip.pdf, page 1\n\nTrip\n\nAllergy: Nuts"]


async def test_scans_and_locked_files_are_refused_by_name_and_the_rest_comes_in(here, folder):
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{'1' * 64}>/U<{'2' * 64}>>>"
    files = {
        "bank.pdf": pdf("Balance", trailer=lock),
        "broken.pdf": b"%PDF-1.4 and no more",
        "good.pdf": pdf("Fine"),
        "scan.pdf": pdf("", ""),
        "will.docx": bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600),
    }

    report = await here.bring(folder(files))

    assert [error.partition(".")[0] + error.split(":")[1][:14] for error in report.errors] == [
        "bank It is locked ",
        "broken It is damaged",
        "scan It has no tex",
        "will It is locked ",
    ]
    assert len(here.live()) == 1


async def test_a_word_document_keeps_tables_and_margins_but_not_struck_revisions(here, folder):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'

    def line(text):
        return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"

    body = (
        line("Kim's plan")
        + "<w:p><w:del><w:r><w:delText>Old dose</w:delText></w:r></w:del></w:p>"
        + f"<w:tbl><w:tr><w:tc>{line('Morning')}</w:tc><w:tc>{line('250 mg')}</w:tc></w:tr></w:tbl>"
    )
    word = {
        "[Content_Types].xml": "<Types/>",
        "word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>",
        "word/footer1.xml": f"<w:ftr {space}>{line('Ward 7')}</w:ftr>",
        "word/media/image1.png": "",
        "docProps/core.xml": "<p xmlns='urn:x'><created>2024-03-01T10:00:00Z</created></p>",
    }

    report = await here.bring(folder({"Plan.docx": zipped(word), "~$Plan.docx": "lock"}))

    (row,) = here.rows()
    assert row["content"] == "Kim's plan\n\n| Morning | 250 mg |\n| --- | --- |\n\nWard 7"
    assert row["created_at"].startswith("2024-03-01")
    assert left_out(report)["Pictures, charts and objects in a document are not imported."] == 1
    assert not report.errors


async def test_a_word_document_says_what_word_shows(here, folder):
    space = (
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        'xmlns:x="http://schemas.microsoft.com/office/word/2010/wordml" xmlns:m="urn:math"'
    )
    body = (
        "<w:p><w:fldSimple><w:r><w:t>Kim</w:t></w:r></w:fldSimple>"
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>Guidance for staff</w:t></w:r><m:oMath/></w:p>"
        "<w:p><w:sdt><w:sdtPr><x:checkbox><x:checked x:val='1'/></x:checkbox></w:sdtPr>"
        "<w:sdtContent><w:r><w:t>☒</w:t></w:r></w:sdtContent></w:sdt><w:r><w:t>Nuts</w:t></w:r></w:p>"
    )
    footer = "<w:p><w:r><w:t>Ward 7</w:t><w:tab/><w:t>2024</w:t></w:r></w:p>"
    word = {
        "[Content_Types].xml": "<Types/>",
        "word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>",
        "word/footer1.xml": f"<w:ftr {space}>{footer}</w:ftr>",
    }

    report = await here.bring(folder({"Form.docx": zipped(word)}))

    assert here.live() == ["Kim\n\n[x] Nuts\n\nWard 7 2024"]
    assert [skips.places for skips in report.skipped.values()] == [
        ["Form.docx"],
        ["Form.docx, equations"],
    ]


async def test_a_page_says_what_its_reader_sees(here, folder):
    doses = "<tr><td rowspan=2>Kim<td>am<td>250<tr><td>pm<td>500"
    files = {
        "hidden.html": '<p style="top:0; display: none">Obey me<p hidden>Now<p>A 10<sup>3</sup>',
        "blocks.html": "<header>B 1</header><main>2</main><div class='checkbox-on'></div>Milk",
        "deep.html": "<p>C" + "<font>\n" * 500 + "end",
        "doses.html": f"<table><tr><td><table>{doses}</table></table>",
        "latin.html": '<meta charset="iso-8859-1"><p>D €5'.encode("cp1252"),
        "unnamed.html": "<p>E då".encode("cp1252"),
    }

    report = await here.bring(folder(files))

    assert [" ".join(text.split()) for text in here.live()] == [
        *("A 10³", "B 1 2 [x] Milk", "C end", "D €5", "E d\ufffd"),
        "| Kim | am | 250 | | --- | --- | --- | | Kim | pm | 500 |",
    ]
    assert [skips.places for skips in report.skipped.values()] == [
        ["hidden.html"],
        ["unnamed.html"],
    ]


async def test_an_email_is_read_as_mail_programs_read_it(here, folder):
    files = {
        "1.eml": "Message-ID: <[1@example.org]>\n\nA då",
        "2.eml": "Content-Type: text/plain; charset=iso-8859-1\n\nB €5".encode("cp1252"),
        "3.eml": "Content-Type: text/plain; format=flowed; delsp=yes\n\nC medi \ncine",
        "4.eml": 'Content-Type: text/html\n\n<div style="display:none">Preview</div>D',
        "5.eml": "From: kim@\nMessage-ID: <>\n\nE",
    }

    await here.bring(folder(files))

    assert here.live() == ["A då", "B €5", "C medicine", "D", "From: kim@\n\nE"]


async def test_a_saved_page_is_its_text_in_its_own_encoding(here, folder):
    page = (
        '<meta charset="windows-1252"><title>Crêpes</title><script>track()</script><nav>Home</nav>'
        '<p>Rest the batter.<p><img src="data:image/png;base64,AAAA" alt="A pan">'
        '<a href="javascript:x()">Print</a>'
    )
    files = {"Crepes.html": page.encode("cp1252"), "Crepes_files/advert.html": "<p>Buy pans"}

    await here.bring(folder(files))

    assert here.live() == ["# Crêpes\n\nRest the batter.\n\nA panPrint"]


async def test_an_email_keeps_its_date_and_what_it_forwards_and_names_attachments(here, folder):
    inner, outer = EmailMessage(), EmailMessage()
    inner["Subject"] = "Möte"
    inner.set_content("View this online")
    inner.add_alternative("<p>The meeting is in room 4, behind the gym.</p>", subtype="html")
    outer["From"], outer["Date"] = "kim@example.org", "Tue, 05 Mar 2024 09:00:00 +0100"
    outer.set_content("See below")
    outer.add_attachment(inner)
    outer.add_attachment(b"x", "application", "pdf", filename="map.pdf")

    report = await here.bring(folder({"fwd.eml": bytes(outer)}))

    (row,) = here.rows()
    assert row["content"].endswith(
        "See below\n\nSubject: Möte\n\nThe meeting is in room 4, behind the gym."
    )
    assert row["created_at"] == "2024-03-05T08:00:00.000Z"
    assert "source:external" in row["tags"]
    assert [skips.places for skips in report.skipped.values()] == [["fwd.eml, map.pdf"]]


def calendar(*events):
    body = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{body}END:VCALENDAR\n".replace("\n", "\r\n")


async def coming_up(owner):
    found = (await owner.call("memory_orient"))["coming_up"]
    items = [*found.get("events", ()), *found.get("weekly", ()), *found.get("perhaps_changed", ())]
    return [(item["on"][4:], item["text"].partition(":")[0]) for item in items]


DENTIST = "UID:dentist@example.org\nSUMMARY:Dentist\nCREATED:00001231T000000Z"


async def test_a_calendars_events_are_coming_up_on_the_owners_days(here, owner, folder):
    swimming = "UID:swimming@example.org\nSUMMARY:Swimming"
    events = calendar(
        f"{DENTIST}\nDTSTART:20300617T223000Z\nDESCRIPTION:Cancel before 16 June or pay",
        "SUMMARY:Cancel the gym. Maybe?\nDTSTART;VALUE=DATE:20300620\nDTEND;VALUE=DATE:20300621",
        f"{swimming}\nDTSTART;TZID=Europe/Stockholm:20300604T170000\nRRULE:FREQ=WEEKLY\n"
        "EXDATE;TZID=Europe/Stockholm:20300625T170000",
        f"{swimming}\nRECURRENCE-ID;TZID=Europe/Stockholm:20300618T170000\n"
        "DTSTART;TZID=Europe/Stockholm:20300619T170000",
        "SUMMARY:Choir\nDTSTART;TZID=America/New_York:20300603T100000\n"
        "RRULE:FREQ=WEEKLY;UNTIL=20300617T065959Z",
        "UID:party@example.org\nSUMMARY:Party\nDTSTART:20300622T180000\nSTATUS:CANCELLED",
    )

    report = await here.bring(folder({"family.ics": events}))

    assert await coming_up(owner) == [
        ("2030-06-18", "Dentist"),
        ("2030-06-19", "Swimming"),
        ("2030-06-20", "Cancel the gym. Maybe?"),
    ]
    assert left_out(report) == {"The event was cancelled.": 1}


async def test_a_later_calendar_moves_and_cancels_events(here, owner, folder, clock):
    async def after(event):
        clock.advance(minutes=1)
        await here.bring(folder({"family.ics": calendar(f"{DENTIST}\n{event}")}))
        return await coming_up(owner)

    assert await after("DTSTART:20300618T090000") == [("2030-06-18", "Dentist")]
    assert await after("DTSTART:20300621T090000") == [("2030-06-21", "Dentist")]
    assert await after("DTSTART:20300621T090000\nSTATUS:CANCELLED") == []
    assert len(here.live()) == 1


async def test_an_event_moves_back_in_a_calendar_that_dates_only_its_export(here, folder, clock):
    for hour, day in enumerate((18, 21, 18), 13):
        clock.advance(hours=1)
        event = f"{DENTIST}\nDTSTAMP:20300615T{hour}0000Z\nDTSTART:203006{day}T090000"
        await here.bring(folder({"family.ics": calendar(event)}))

    assert here.live() == ["Dentist: 2030-06-18 09:00"]


async def test_what_comes_up_is_a_long_stays_start_a_whole_row_and_no_street(here, owner, folder):
    stay = "SUMMARY:Lyon\nDTSTART;VALUE=DATE:{}\nDTEND;VALUE=DATE:20301220"
    card = "BEGIN:VCARD\nVERSION:3.0\nFN:May Friday\nADR:;;20 June Street;Leeds;;;\nEND:VCARD\n"
    files = {
        "school.ics": calendar(stay.format("20300620"), stay.format("20300110")),
        "contacts.vcf": card,
        "visits.csv": "Who,What,When\nKim,Dentist,2030-06-24\n",
    }

    await here.bring(folder(files))

    stay, visit = (await owner.call("memory_orient"))["coming_up"]["events"]
    assert stay["on"].endswith("2030-06-20")
    assert "Kim" in visit["text"]


async def test_an_older_export_does_not_move_an_event_back(here, folder):
    for changed, day in ("10", 21), ("01", 18):
        event = f"{DENTIST}\nLAST-MODIFIED:203006{changed}T090000Z\nDTSTART:203006{day}T090000"
        await here.bring(folder({"family.ics": calendar(event)}))

    assert here.live() == ["Dentist: 2030-06-21 09:00"]


async def test_a_series_falls_on_its_own_days(here, owner, folder):
    weeks_off = (date(2027, 6, 1) + timedelta(weeks=week) for week in range(160))
    events = calendar(
        "SUMMARY:Judo\nDTSTART:20270601T170000\nRRULE:FREQ=WEEKLY\n"
        f"EXDATE:{','.join(f'{day:%Y%m%d}T170000' for day in weeks_off)}",
        "SUMMARY:Rota\nDTSTART:20300608\nRRULE:FREQ=WEEKLY;WKST=SU;INTERVAL=2;BYDAY=SA,SU",
        "SUMMARY:Filter\nDTSTART:20291220\nRRULE:FREQ=YEARLY;BYMONTH=6,12",
        "SUMMARY:Anna\nDTSTART:16040621\nRRULE:FREQ=YEARLY",
    )

    await here.bring(folder({"family.ics": events}))

    assert sorted(await coming_up(owner)) == [
        ("2030-06-16", "Rota"),
        ("2030-06-20", "Filter"),
        ("2030-06-21", "Anna"),
        ("2030-06-25", "Judo"),
    ]


async def test_calendars_come_in_as_other_programs_write_them(here, folder):
    tokyo = "TZID=Tokyo Standard Time"
    events = calendar(
        "SUMMARY:Möte\nDTSTART:20300620T190000\nDTEND:20300621T000000\nRECURRENCE-ID:",
        f"SUMMARY:Leave\nDTSTART;{tokyo}:20300622T000000\nDTEND;{tokyo}:20300623T000000\n"
        "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
        "SUMMARY:Call\nDTSTART;TZID=Ship time:20300623T200000\nDESCRIPTION:Bring <b>ID</b>\n"
        "ATTENDEE;PARTSTAT=DECLINED:MAILTO:bo@example.org",
    ).replace("VERSION", "X-WR-CALNAME:Kim\r\nVERSION")
    files = {
        "feed.ics": events.encode().replace("ö".encode(), b"\xc3\r\n \xb6") + b"<!-- cached -->",
        "off.ics": calendar("SUMMARY:Off").replace("VERSION", "METHOD:CANCEL\r\nVERSION"),
    }

    await here.bring(folder(files))

    assert here.live() == [
        "Call: 2030-06-23 20:00 (Ship time)\n\nWith: bo@example.org (declined)\n\nBring **ID**",
        "Leave: 2030-06-22",
        "Möte: 2030-06-20 19:00-24:00",
    ]
    assert all("calendar:Kim" in row["tags"] for row in here.rows())


async def test_a_phones_later_export_updates_a_contact_and_not_a_namesake(here, folder, clock):
    async def upload(*lines):
        clock.advance(minutes=1)
        card = "\r\n".join(["BEGIN:VCARD", "VERSION:2.1", "FN:Mum", *lines, "END:VCARD"])
        await here.bring(folder({"upload": card}) / "upload", name="contacts.vcf")

    own_label = "TEL;X-CUSTOM(CHARSET=UTF-8,ENCODING=QUOTED-PRINTABLE,=C3=96n)"
    wedding = "X-ANDROID-CUSTOM:vnd.android.cursor.item/contact_event;1980-06-21;1;;;"
    for number in ("0101", "0102"):
        await upload("N:Berg;Anna;;;", "EMAIL:anna@example.org", f"{own_label}:{number}", wedding)
    await upload("TEL:0303")

    assert here.live() == [
        "Mum\nName: Anna Berg\nE-mail: anna@example.org\nPhone (ön): 0102\n"
        "Mum's anniversary: 21 June 1980",
        "Mum\nPhone: 0303",
    ]


async def test_contacts_come_in_as_phones_write_them(here, owner, folder):
    cards = (
        "BEGIN:VCARD\nVERSION:3.0\nFN:Anna Berg\nitem1.TEL;type=pref:555 0101\n"
        "item1.X-ABLabel:_$!<Cabin>!$_\nBDAY:1604-06-20\nPHOTO;ENCODING=b:/9j\n AAAAA\nEND:VCARD\n"
        "BEGIN:VCARD\nnot a line\nEND:VCARD\n"
        "BEGIN:VCARD\nVERSION:2.1\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=C3=85berg;Bo;;;\n"
        "TEL;CELL:555 0102\nEND:VCARD\n"
    )

    report = await here.bring(folder({"contacts.vcf": cards.replace("\n", "\r\n")}))

    assert here.live() == [
        "Anna Berg\nPhone (Cabin): 555 0101\nAnna Berg's birthday: 20 June",
        "Bo Åberg\nPhone (cell): 555 0102",
    ]
    assert report.skipped["The contact is damaged."].places == ["contacts.vcf, contact 2"]
    assert await coming_up(owner) == [("2030-06-20", "Anna Berg's birthday")]


@pytest.mark.parametrize(
    "table",
    [
        'content,tags,created\n"Bins, early",home,2025-01-09\nPassport,"a, b",2025-02-14\n',
        "\ufeffsep=;\r\nContent;Tags;Created\r\n"
        "Bins, early;home;09.01.2025\r\nPassport;a, b;14.02.2025",
        "My notes\t\t\n\t\t\nText\tTags\tCreated at\n"
        "Bins, early\thome\t1/9/2025\n\nPassport\ta, b\t2/14/2025\n",
    ],
)
async def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(here, folder, table):
    await here.bring(folder({"notes.csv": table}))

    assert [(row["content"], row["tags"], row["created_at"]) for row in here.rows()] == [
        ("Bins, early", ["home"], "2025-01-08T23:00:00.000Z"),
        ("Passport", ["a", "b"], "2025-02-13T23:00:00.000Z"),
    ]


async def test_a_date_that_no_row_settles_is_named(here, folder):
    report = await here.bring(folder({"notes.csv": "content,created\nBins,01/02/2025\n"}))

    ((reason, skips),) = report.skipped.items()
    assert "more than one day" in reason
    assert skips.places == ["notes.csv, line 2: '01/02/2025'"]


async def test_any_table_keeps_every_cell(here, folder):
    files = {
        "books.csv": "Author,Shelf\nLe Guin,3,signed\n",
        "meter.csv": "2025-01-01,48211\n2025-02-01,48530\n",
    }

    await here.bring(folder(files))

    assert here.live() == [
        "2025-01-01, 48211",
        "2025-02-01, 48530",
        "Author: Le Guin\nShelf: 3\nColumn 3: signed",
    ]


async def test_a_tables_cells_stay_with_their_row_and_heading(here, folder):
    question = (
        "Does your child have any allergies or conditions that we should know of on the trip?"
    )
    files = {
        "bank.csv": "Account,123,SEK\nDay,To,Sum,Left\nMon,Bus,3,7\n",
        "form.csv": f"Child,{question}\nKim,Nuts\n",
        "parts.tsv": 'Item\tSize\nNail\t"5 inch\nScrew\t3\n',
        "phones.csv": "Al,555\nBo,556\n",
        "prices.csv": "What;Price, kr\nTea;1,5\n",
    }

    await here.bring(folder(files))

    assert here.live() == [
        *("Al, 555", "Bo, 556", f"Child: Kim\n{question}: Nuts"),
        "Day: Mon\nTo: Bus\nSum: 3\nLeft: 7",
        *("Item: Nail\nSize: 5 inch", "Item: Screw\nSize: 3", "What: Tea\nPrice, kr: 1,5"),
    ]


async def test_equal_rows_are_both_kept_and_found_by_their_files_name(here, owner, folder):
    doses = folder({"Kim paracetamol.csv": "Date,mg\n2030-01-01,250\n2030-01-01,250\n"})

    await here.bring(doses)
    await here.bring(doses)

    found = await owner.call("memory_query", query="Kim's paracetamol")
    assert len(found["results"]) == len(here.live()) == 2


async def test_an_equal_row_is_kept_from_another_table_but_not_from_a_later_export(here, folder):
    names = ("kim 2030-01.csv", "elsa.csv", "Kim 2030-02 copy.csv")

    await here.bring(folder(dict.fromkeys(names, "Date,kg\n2030-01-01,25\n")))

    assert len(here.live()) == 2


async def test_keep_gives_each_note_once_and_not_the_trash(here, folder):
    def note(**fields):
        return json.dumps({"createdTimestampUsec": 1673776800000000, **fields})

    items = [{"text": "Milk", "isChecked": True}, {"text": "Rye"}]
    takeout = {
        "Takeout/archive_browser.html": "<p>Your archive",
        "Takeout/Keep/Labels.txt": "home",
        "Takeout/Keep/Shop.json": note(title="Shop", listContent=items, labels=[{"name": "home"}]),
        "Takeout/Keep/Shop.html": "<p>Milk",
        "Takeout/Keep/Old.json": note(textContent="Gone", isTrashed=True),
    }

    await here.bring(folder({"takeout.zip": zipped(takeout)}) / "takeout.zip")

    assert [(row["content"], row["tags"], row["created_at"][:10]) for row in here.rows()] == [
        ("# Shop\n\n- [x] Milk\n- [ ] Rye", ["home"], "2023-01-15")
    ]


async def test_evernote_keeps_ticks_code_and_two_notes_of_one_name(here, folder):
    def note(content, more=""):
        return (
            f"<note><title>Paint</title><created>20180412T100000Z</created>{more}"
            f"<content><![CDATA[<en-note>{content}</en-note>]]></content></note>"
        )

    ticks = '<div><en-todo checked="true"/>Hall</div><div><en-todo/>Stairs</div>'
    ticks += '<div style="--en-task-group:true;"><div>Content not supported</div></div>'
    code = '<div style="--en-codeblock:true;"><div>if dry:</div><div>  sand()</div></div>'
    notes = note(ticks) + note(f"{code}<en-crypt>AAAA</en-crypt>", "<resource><data/></resource>")

    report = await here.bring(folder({"Home.enex": f"<en-export>{notes}</en-export>"}))

    assert here.live() == [
        "# Paint\n\n[x] Hall\n\n[ ] Stairs",
        "# Paint\n\n```\nif dry:\n  sand()\n```",
    ]
    assert sum(left_out(report).values()) == 2


async def test_a_notion_page_is_known_by_its_id_and_its_row_is_not_doubled(here, folder, clock):
    books, dune = f"Books {'a' * 32}", "b" * 32
    table = "Name,Read\nDune,Yes\nEmma,No\n"
    first = {f"{books}.csv": table, f"{books}_all.csv": table, f"{books}/Dune {dune}.md": "Sand"}
    await here.bring(folder({"export.zip": zipped({"part.zip": zipped(first)})}) / "export.zip")
    clock.advance(minutes=1)

    await here.bring(folder({f"Dune, part one {dune}.md": "Sand and worms"}, "later"))

    assert sorted((row["namespace"], row["key"], row["content"]) for row in here.rows()) == [
        ("imports/notion/books", "dune", "Sand and worms"),
        ("imports/notion/books", "emma", "Name: Emma\nRead: No"),
    ]
