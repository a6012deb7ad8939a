# Puts the options of a command's --help, the first file, in place of @OPTIONS@ in the second.
function add(text) {
  gsub(/-/, "\\-", text)
  options = options text "\n"
}

NR > FNR { if ($0 == "@OPTIONS@") printf "%s", options; else print; next }
/^Options/ { listing = 1; add($0); next }
!listing || /^$/ { next }
/^[A-Z].*:$/ { sub(/:$/, ""); add(".SS " $0); next }
/^  -/ {
  split(substr($0, 3), parts, /   */)
  add(".TP\n\\fB" parts[1] "\\fR" (parts[2] == "" ? "" : "\n" parts[2]))
  next
}
{ sub(/^ +/, ""); add($0) }
