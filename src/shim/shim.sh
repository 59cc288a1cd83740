#!/bin/sh
# Finds or installs the thin, and runs it. With a cached thin it starts no other program.
# script.rs drops the comments and joins the lines, so keep each command on one.
# shellcheck disable=SC3067,SC2317,SC2329 # Every sh in use has `test -O`; each_dir calls the functions.

# Starts each line that is meant for the controller.
token=$1
# The name of each thin that the controller has: SHA256-CRC32.
thins=$2
# The roster's thin_dir, and what makes the folder one of this run's own.
parent=$3 suffix=$4
# Empty unless wanted.
tty=$5 wipe=$6 hold=$7 bare=$8

name=.brine-${USER:-$(id -u)}$suffix

# Runs "$1" with $dir set to each folder that may hold the thin, until it succeeds.
each_dir() {
  if [ "$parent" ]; then
    dir=$parent/$name
    "$1"
    return
  fi
  for base in /var/tmp /tmp "$HOME" /dev/shm /run; do
    [ "$base" = "$HOME" ] && [ ! -O "$base" ] && continue
    dir=$base/$name
    "$1" && return
  done
}

# A folder that someone else made could hold a planted program.
is_ours() {
  [ -d "$dir" ] && [ -O "$dir" ] && [ ! -h "$dir" ]
}

# Catches a damaged file, the wrong processor and a noexec mount alike.
is_sound() {
  [ -f "$1" ] && [ -O "$1" ] && [ "$("$1" checksum 2>/dev/null </dev/null)" = "${id#*-}" ]
}

find_thin() {
  is_ours || return
  for id in $thins; do
    thin=$dir/thin-$id
    is_sound "$thin" && return
  done
}

# Skips what the controller sent ahead, up to its next line for the shim.
await() {
  while read -r word first second; do
    [ "$word" = "$token" ] && return
  done
  return 1
}

# Copies pieces of the sizes given, and answers each on descriptor 3.
take_pieces() {
  for size in $1; do
    head -c "$size"
    echo "$token took" >&3
  done
}

make_dir() {
  [ "$parent" ] && mkdir -p "$parent"
  if ! mkdir -m 700 "$dir" 2>/dev/null; then
    is_ours && chmod 700 "$dir" || return
    find "$dir" \( -name 'thin-*' -o -name 'fetch-*' -o -name 'new-*' -o -name 'shell-*' \) -mtime +30 -exec rm -rf {} + 2>/dev/null
  fi
  is_ours
}

can_work() {
  is_ours && [ -w "$dir" ] || make_dir && [ -w "$dir" ]
}

install_thin() {
  make_dir || return
  new=$dir/new-$token
  if true 2>/dev/null >"$new" && chmod 700 "$new" && [ -x "$new" ]; then
    unpack='gzip -dc'
    command -v gzip >/dev/null || unpack='cat'
    echo "$token need ${unpack% *} $(uname -sm)"
    if await; then
      id=$first
      thin=$dir/thin-$id
      # The last cat takes what is left when the disk is full. With `>`, ext4 would write the file out at once.
      { take_pieces "$second" | { $unpack >>"$new" || cat >/dev/null; }; } 3>&1
      is_sound "$new" && mv -f "$new" "$thin" && return
    fi
  fi
  rm -f "$new"
  rmdir "$dir" 2>/dev/null
  return 1
}

remove_dir() {
  is_ours && rm -rf "$dir"
  [ "$parent" ] && rmdir "$parent" 2>/dev/null
  return 1
}

[ "$tty" ] && stty raw -echo -iexten
if [ "$bare" ]; then
  each_dir can_work
else
  each_dir find_thin || each_dir install_thin
fi || {
  echo "$token homeless"
  exit 1
}
# A bash that takes itself for sshd's own child reads .bashrc, whose output would get into what commands return.
export SHLVL=2
# On a terminal, errors would land among the frames.
[ "$tty" ] && exec 2>/dev/null
if [ "$bare" ]; then
  echo "$token ready"
  BRINE_DIR=$dir BRINE_WIPE=$wipe exec /bin/sh -s
elif [ "$hold" ]; then
  exec "$thin" hold "$token"
elif [ "$wipe" ]; then
  trap : HUP PIPE TERM
  "$thin" serve "$token"
  each_dir remove_dir
else
  exec "$thin" serve "$token"
fi
