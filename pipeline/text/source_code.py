"""Program code within prose: fenced blocks, inline code, and lines that can be nothing else."""

_NAME = r"[A-Za-z_][\w.]*"
_IMPORTED = rf"{_NAME}(?: as \w+)?(?:, *{_NAME}(?: as \w+)?)*"
_ARGUMENTS = r"\((?:[^s\n]|s[^)\n])[^\n]*[()];?|\(\)?;?"  # not the `(s)` of `person(s)`
_STATEMENTS = [
    rf"import (?:static )?{_IMPORTED}\*?;?",
    rf"from [\w.]+ import (?:{_IMPORTED}|\*|\([\w\s,]*\)?)",
    r"""(?:import|export) (?:[\w ,*{}]+ from )?["'][\w@./~-]+["'];?""",
    r'#include *[<"][\w./]+[>"]',
    r"(?:using|package|use|using namespace) [\w.:\\*]+(?:\{[\w, ]*\})?;",
    r"(?:async |pub |export )?(?:def|class|fn|func|function) \w+(?:\([^\n]*)?(?::| ?\{)",
    rf"(?:(?:const|let|var) )?{_NAME}(?:, {_NAME})* :?= (?:new |await )?{_NAME}(?:{_ARGUMENTS})",
    rf"(?:await |return )?[a-z_][\w.]*(?:{_ARGUMENTS})",
    r"(?:\$ )?(?:pip3?|npm|conda|brew|cargo|apt|apt-get) install [^\n]*",
]
CODE = "|".join(
    [
        r"(?ms:^[ \t]*````?[^`\n]*\n.*?```+|^[ \t]*~~~\w*\r?\n.*?\n[ \t]*~~~|^[ \t]*```\w+\r?\n.*)",
        # A quotation as TeX writes it, ``so'' or `so', is no code.
        r"\B`+[^` \t\r\n](?:(?:[^`'\n]|'[^`'\n])*'?[^` \t\r\n])?`+\B",
        r"<code(?: [^<>]*)?>(?:[^<]|<+[^<c])*?</code>",
        rf"(?m:^[ \t]*(?:>>> )?(?:{'|'.join(_STATEMENTS)})[ \t]*(?:(?:#|//)[^\n]*)?\r?$)",
    ]
)
