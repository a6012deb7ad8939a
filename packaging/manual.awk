# Puts the options of `minirun --help`, the first file, in place of @OPTIONS@ in the second.
function add(text) {
  gsub(/-/, "\\-", text)
  options = options text "\n"
}

NR > FNR { if ($0 == "@OPTIONS@") printf "%s", options; else print; next }
/^(Options|Settings)/ { listing = 1; add(".PP\n" $0); next }
!listing || /^$/ { next }
/^  -/ {
  split(substr($0, 3), parts, /   */)
  add(".TP\n\\fB" parts[1] "\\fR" (parts[2] == "" ? "" : "\n" parts[2]))
  next
}
{ sub(/^ +/, ""); add($0) }
