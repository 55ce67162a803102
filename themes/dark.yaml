# To make a theme of your own, copy this file into the themes folder beside your own agent.yaml.
# A colour is "#rrggbb", one of the terminal's names such as bright_blue, or default. A key left out comes from here.
background: "#16181d"
text: "#d5d8de"
muted: "#8b92a0"
line: "#3a404c"          # rules and borders
surface: "#1f232b"       # behind prompts, code and bars
cursor: "#2c3545"        # behind the current row
accent: "#7db4f5"
good: "#8ccf8a"
warning: "#e6c076"
bad: "#f28b8b"
added: "#1b2e22"         # behind lines of a diff ...
removed: "#372022"
addedWord: "#27543a"     # ... and behind the words that differ
removedWord: "#662e33"
keyword: "#c7a2f0"
string: "#a3cf93"
number: "#eeb184"
function: "#86bdf7"
type: "#7fd0cc"
comment: "#858d9c"
