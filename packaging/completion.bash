# shellcheck shell=bash
# Options and their values come from the command's --help. What nothing matches is a file name.
_minirun() {
  local word=$2 before=${3#-} help choices=
  help=$("$1" --help) || return
  before=${before#-}
  if [[ $3 == -* && $help =~ \ --?"$before"\ ([a-z0-9]+(\|[a-z0-9]+)+) ]]; then
    choices=${BASH_REMATCH[1]//|/ }
  elif [[ $word == -* ]]; then
    choices=$(grep -oP '(^  |\G(?!^), )--?\K[a-zA-Z][\w-]*' <<<"$help" | sed "s/^/${word%%[!-]*}/")
  elif ((COMP_CWORD == 1)); then
    choices=$(grep -oP '^ +minirun \K\w+' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o bashdefault -o default -F _minirun minirun miniwatch
