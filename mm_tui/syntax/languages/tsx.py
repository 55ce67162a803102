"""TypeScript with JSX. Its grammar reads JavaScript too."""

from copy import replace

import tree_sitter_typescript

from mm_tui.syntax.languages import typescript

LANGUAGE = replace(typescript.LANGUAGE, grammar=tree_sitter_typescript.language_tsx)
