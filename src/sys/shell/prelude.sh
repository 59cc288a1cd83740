#!/bin/sh
# What the controller's requests call, on a host that has no thin. Lines that start with $token are
# for the controller; all else that a request prints is its answer.
# shellcheck disable=SC2154 # The controller sets $token and $mark first, and the shim $dir and $wipe.
# shellcheck disable=SC2016,SC3013,SC3037,SC3045,SC3067 # Every sh in use has -ef, -O and ulimit.

exec 9>&1
field() { printf '%s\000' "$@"; }
notice() { echo "$token $*" >&9; }
has() { command -v "$1" >/dev/null 2>&1; }
works() { "$@" >/dev/null 2>&1; }

# Data must pass through a built-in command, or it would show in the list of processes.
if [ "$(command -v printf)" = printf ]; then
  emit() { printf %b "$1"; }
elif [ "$(command -v print)" = print ]; then
  emit() { print -n -- "$1"; }
else
  emit() { echo -ne "$1"; }
fi

# Prints the login's variables, and keeps them from brine's own commands.
take_environment() {
  for brine_name in $(env | sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p'); do
    case $brine_name in BRINE_DIR | BRINE_WIPE | _) continue ;; esac
    eval '[ "${'"$brine_name"'+set}" ] && field "$brine_name" "$'"$brine_name"'"'
    [ "$brine_name" = PATH ] || command unset "$brine_name" 2>/dev/null
  done
  export LC_ALL=C PATH="$PATH:/usr/sbin:/usr/bin:/sbin:/bin"
}

settle() {
  work=$dir/shell-$$ start=$(pwd) helpers='' wrapper=''
  trap leave EXIT
  trap exit HUP PIPE TERM
  rm -rf "$work" && mkdir -m 700 "$work" || return
  flavour=none
  works stat -f %Hr / && flavour=bsd
  works stat -c %f / && flavour=gnu
  program=$(on_disk env) && works "$program" --default-signal=INT true && wrapper="$program --default-signal=INT,QUIT"
  program=$(on_disk setsid) && wrapper="$wrapper $program"
  field "$dir" "$start" "$$" "$flavour" "$(umask)" "$(id -u)" "$(id -g)" "$(date +%z%Z)"
  field "$(uname -s)" "$(uname -n)" "$(uname -r)" "$(uname -v)" "$(uname -m)"
}

leave() {
  for pid in $helpers; do kill -9 "$pid"; done 2>/dev/null
  rm -rf "$work"
  [ -z "$wipe" ] || rm -rf "$dir"
}

fail() { echo "$1"; return 1; }
is_there() { [ -e "$1" ] || [ -h "$1" ]; }
must_be_free() { ! is_there "$1" || fail 'File exists'; }

# Starts no program where the folder shows that it is missing. Else `ls` gives the reason.
must_exist() {
  is_there "$1" && return
  if [ -d "${1%/*}/" ] && [ -x "${1%/*}/" ]; then fail 'No such file or directory'; else ls -d "$1" >/dev/null; fi
}

describe() {
  must_exist "$1" || return
  [ -z "$2" ] || [ -e "$1" ] || { ls "$1/." >/dev/null; return 1; }
  case $flavour in
    gnu) stat ${2:+-L} -c '%f %u %g %s %d %i %h %X %Y %Z %t %T %x %y %z' "$1" ;;
    bsd) stat ${2:+-L} -f '%Xp %u %g %z %d %i %l %a %m %c %XHr %XLr' "$1" ;;
    *)
      [ -z "$2" ] && [ -h "$1" ] && set -- "$1" '' "${1%/*}/"
      date -r "${3:-$1}" +%s && printf '\000' && ls -ldni ${2:+-L} "$1" && printf '\000' && { df -P "${3:-$1}" || true; } ;;
  esac
}

list() {
  must_exist "$1" || return
  [ -d "$1" ] && [ -r "$1" ] && [ -x "$1" ] || ls "$1/." >/dev/null || return
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -h "$entry" ]; then field "l${entry##*/}"
    elif [ -d "$entry" ]; then field "d${entry##*/}"
    elif [ -e "$entry" ]; then field "f${entry##*/}"
    fi
  done
}

real_folder() ( cd -P "$1" && printf %s "$PWD" )

first_program() {
  for entry; do
    [ -f "$entry" ] && [ -x "$entry" ] && printf %s "$entry" && return
  done
}

# Some builds of BusyBox put their own commands before those of the PATH.
on_disk() (
  IFS=:
  for folder in $PATH; do
    first_program "$folder/$1" && return
  done
)

# As the system call does it: `mv` would move things into a folder, or through a link to one.
rename() {
  must_exist "$1" || return
  if [ "$1" -ef "$2" ] && [ ! -h "$1" ] && [ ! -h "$2" ]; then
    return
  elif [ ! -d "$2" ]; then
    mv -f "$1" "$2"
  elif [ -d "$1" ] && [ ! -h "$1" ]; then
    [ ! -h "$2" ] || fail 'Not a directory' || return
    rmdir "$2" && mv -f "$1" "$2"
  elif [ -h "$2" ]; then
    works mv -fT "$1" "$2" || works mv -fh "$1" "$2" || { rm -f "$2" && mv -f "$1" "$2"; }
  else
    fail 'Is a directory'
  fi
}

# A draft is the file $mark in a private folder. Whoever may write beside that folder can put another
# in its place, but cannot put that name into a folder of this account's.
begin_draft() {
  (umask 077 && mkdir "$1" && cd -P "$1" && [ -O . ] && [ ! -h "$1" ] && [ . -ef "$1" ] && chmod go-rwx . && true >"$mark")
}

enter_draft() {
  cd -P "$1" && [ -O . ] && [ -f "$mark" ] || fail 'the draft has been removed'
}

# A BSD's `cp -p` takes the ACL along, and BusyBox's does not.
copy_attributes() {
  program=$(on_disk cp)
  if works "$program" --attributes-only --version; then
    "$program" --attributes-only --preserve=all "$1" "$mark" && touch "$mark"
  elif [ "$flavour" = bsd ]; then
    cp -p "$1" old && chmod u+w old && cat "$mark" >old && mv -f old "$mark"
  elif has setfacl && acl=$(getfacl -cnsp "$1" 2>/dev/null) && [ "$acl" ]; then
    echo "$acl" | setfacl --set-file=- "$mark"
  fi
}

# For a mount point. The old content stays in the draft's folder if it cannot be put back.
pour() {
  cat "$1" >old || return
  cat "$mark" >"$1" && return
  cat old >"$1" || { mv -f old "$1.brine-rescued"; echo "it may be damaged; its old content is in $1.brine-rescued"; }
  return 1
}

# It is the thin's lock too, where there is an `flock`. Status 3: another has it, and this is its signature.
take_lock() {
  for lock; do
    [ ! -h "$lock" ] && { [ ! -e "$lock" ] || [ -f "$lock" ]; } && (umask 077 && true >>"$lock") 2>/dev/null && [ -O "$lock" ] && break
    lock=''
  done
  [ "$lock" ] || fail 'there is no place for the lock of state runs' || return
  field "$lock"
  if has flock; then
    command exec 7>>"$lock" || return
    flock -n 7 && { [ ! -e /proc/$$/fd/7 ] || [ "$lock" -ef /proc/$$/fd/7 ]; } && return
    exec 7>&-
  else
    works ln -s $$ "$lock.pid" && return
    works kill -0 "$(readlink "$lock.pid")" || { rm -f "$lock.pid" && works ln -s $$ "$lock.pid" && return; }
  fi
  cat "$lock" 2>/dev/null
  return 3
}

free_lock() {
  rm -f "$lock" "$lock.pid"
  exec 7>&-
}

is_locked() {
  if has flock; then [ -f "$1" ] && ! flock -sn "$1" true; else works kill -0 "$(readlink "$1.pid")"; fi
}

# Keeps the first 64 MiB of a pipe. A daemon may hold the pipe for good, and must find it read.
collect() {
  exec <"$work/$2.$3.pipe" 7>&- 8<&0
  (trap '' XFSZ; ulimit -f 131080; exec cat <&8 >"$work/$2.$3" 9>&-) &
  notice "$1" reader $!
  wait $!
  set -- "$1" $?
  notice "$1" drained "$2"
  [ "$2" = 0 ] || exec cat >/dev/null 9>&-
}

# Becomes the function `launch`. In a subshell, $$ is not its own number.
become() {
  read -r pid _ 2>/dev/null </proc/self/stat || pid=$(exec /bin/sh -c 'echo $PPID')
  notice "$1" started "$pid"
  exec >&5 2>&6 5>&- 6>&- 7>&- 9>&-
  launch
}

# Runs the command $1 in the slot $2. A shell tells of a signal only in words, and only in the foreground.
supervise() {
  trap : HUP PIPE
  case $3 in
    apart) exec 5>"$work/$2.out.pipe" 6>"$work/$2.err.pipe" ;;
    merged) exec 5>"$work/$2.out.pipe" 6>&5 ;;
    talking) exec 5<>"$work/$2.out.pipe" 6>/dev/null 7>&- <>"$work/$2.err.pipe" ;;
    *) exec 5>/dev/null 6>&5 7>&- ;;
  esac
  exec 2>"$work/$2.end"
  case $3:$4 in
    unheard:fed) (exec 9>&-; feed) | (become "$1") & ;;
    unheard:*) (become "$1") & ;;
    *:fed) (exec 2>/dev/null 5>&- 6>&- 7>&- 9>&-; feed) | (become "$1") ;;
    *) (become "$1") ;;
  esac
  set -- "$1" "$2" $?
  [ "$3" -gt 128 ] && [ -s "$work/$2.end" ] && set -- "$1" "$2" $((128 - $3))
  notice "$1" ended "$3"
}

start() {
  [ -p "$work/$2.out.pipe" ] || mkfifo "$work/$2.out.pipe" "$work/$2.err.pipe" || return
  (
    exec >/dev/null 2>&1
    case $3 in apart | merged) collect "$1" "$2" out & ;; esac
    case $3 in apart) collect "$1" "$2" err & ;; esac
    supervise "$@" &
  )
}

# Output may hold a secret, so it does not stay.
hand_over() {
  [ -s "$work/$1" ] || return 0
  cat "$work/$1" && true >"$work/$1"
}

end_tree() {
  works kill -9 "-$1" && return
  works kill -STOP "$1"
  for child in $(pgrep -P "$1" 2>/dev/null); do end_tree "$child"; done
  works kill -9 "$1"
}

# Gives the talking program in the slot $2 what `feed` prints, and keeps the line that it answers.
ask() {
  (
    exec >/dev/null 2>&1
    # shellcheck disable=SC2094 # Opened at both ends for a moment, a pipe does not wait for a program that has ended.
    exec 7<>"$work/$2.err.pipe" 6>"$work/$2.err.pipe" 7<>"$work/$2.out.pipe" 5<"$work/$2.out.pipe" 7>&-
    (exec 5<&- 9>&-; feed >&6) &
    exec 6>&-
    { head -n 1 <&5 >"$work/$2.out"; notice "$1" drained $?; } &
  )
}
