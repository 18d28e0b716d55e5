"""Write the Word styles of the APA manuscript: python scripts/write_word_styles.py"""

import zipfile
from pathlib import Path

STYLES_PATH = Path(__file__).parents[1] / "_extensions" / "hypocrisy" / "apa" / "styles.docx"
SCHEMAS = "http://schemas.openxmlformats.org"
RELATIONSHIP = f"{SCHEMAS}/officeDocument/2006/relationships"
NAMESPACES = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIP}"'
CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"

# Lengths are in twentieths of a point.
KEEP, CENTER, BOLD = "<w:keepNext/>", '<w:jc w:val="center"/>', "<w:b/>"
INDENT = '<w:ind w:firstLine="720"/>'
SINGLE_SPACING = '<w:spacing w:after="120" w:line="240" w:lineRule="auto"/>'
# Each style's paragraph properties and character properties.
STYLES = {
    "Normal": ("", ""),
    "Body Text": (INDENT, ""),
    "First Paragraph": (INDENT, ""),
    "Compact": ("", ""),
    "Heading 1": (f'{KEEP}{CENTER}<w:outlineLvl w:val="0"/>', BOLD),
    "Heading 2": (f'{KEEP}<w:outlineLvl w:val="1"/>', BOLD),
    "Heading 3": (f'{KEEP}<w:outlineLvl w:val="2"/>', f"{BOLD}<w:i/>"),
    "Block Text": ('<w:ind w:left="720"/>', ""),
    "Bibliography": ('<w:ind w:left="720" w:hanging="720"/>', ""),
    "Table Caption": (f'{KEEP}<w:spacing w:before="240"/>', ""),
    "Figure": (SINGLE_SPACING, ""),
    "Footnote Text": (SINGLE_SPACING, ""),
    "Transcript": (SINGLE_SPACING, '<w:sz w:val="18"/>'),
    "Header": (f'<w:tabs><w:tab w:val="right" w:pos="9360"/></w:tabs>{SINGLE_SPACING}', ""),
    "apa-flush": ("", ""),
    "apa-centered": (CENTER, ""),
    "apa-title": (f'<w:spacing w:before="1440" w:after="480"/>{CENTER}', BOLD),
    "apa-page-label": (f"{KEEP}<w:pageBreakBefore/>{CENTER}", BOLD),
    "apa-note-label": (f'{KEEP}<w:spacing w:before="2400"/>{CENTER}', BOLD),
}
DEFAULTS = (
    '<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman" '
    'w:cs="Times New Roman"/><w:sz w:val="24"/></w:rPr></w:rPrDefault><w:pPrDefault><w:pPr><w:widowControl/>'
    '<w:spacing w:after="0" w:line="480" w:lineRule="auto"/></w:pPr></w:pPrDefault></w:docDefaults>'
    '<w:style w:type="character" w:styleId="FootnoteReference"><w:name w:val="Footnote Reference"/>'
    '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
)
# The running head is bound to the document's subject, which apa.lua sets.
HEADER = (
    '<w:p><w:pPr><w:pStyle w:val="Header"/></w:pPr><w:sdt><w:sdtPr><w:dataBinding w:prefixMappings="'
    f"xmlns:dc='http://purl.org/dc/elements/1.1/' xmlns:cp='{SCHEMAS}/package/2006/metadata/core-properties'\" "
    'w:xpath="/cp:coreProperties[1]/dc:subject[1]" w:storeItemID="{6C3C8BC8-F283-45AE-878A-BAB7291924A1}"/><w:text/>'
    "</w:sdtPr><w:sdtContent><w:r><w:t> </w:t></w:r></w:sdtContent></w:sdt><w:r><w:tab/></w:r>"
    '<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple></w:p>'
)
SECTION = (
    '<w:sectPr><w:headerReference w:type="default" r:id="rId90"/><w:pgSz w:w="12240" w:h="15840"/><w:pgMar '
    'w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>'
)


def format_style(name: str, paragraph: str, character: str) -> str:
    is_default = ' w:default="1"' if name == "Normal" else ""
    return (
        f'<w:style w:type="paragraph"{is_default} w:styleId="{name.replace(" ", "")}"><w:name w:val="{name}"/>'
        f"<w:qFormat/><w:pPr>{paragraph}</w:pPr><w:rPr>{character}</w:rPr></w:style>"
    )


def format_relationships(targets: dict[str, str]) -> str:
    entries = (
        f'<Relationship Id="rId{number}" Type="{RELATIONSHIP}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 90)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(entries)}</Relationships>'


def main() -> None:
    styles = "".join(format_style(name, *properties) for name, properties in STYLES.items())
    types = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{CONTENT_TYPE}.{kind}+xml"/>'
        for name, kind in {"document": "document.main", "styles": "styles", "header1": "header"}.items()
    )
    types = f'<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}'
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": format_relationships({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": format_relationships({"header": "header1.xml", "styles": "styles.xml"}),
        "word/document.xml": f"<w:document {NAMESPACES}><w:body><w:p/>{SECTION}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {NAMESPACES}>{DEFAULTS}{styles}</w:styles>",
        "word/header1.xml": f"<w:hdr {NAMESPACES}>{HEADER}</w:hdr>",
    }
    with zipfile.ZipFile(STYLES_PATH, "w") as archive:
        for name, xml in parts.items():
            # A ZipInfo has a fixed date, so the file changes only with its content.
            archive.writestr(zipfile.ZipInfo(name), f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{xml}')


if __name__ == "__main__":
    main()
