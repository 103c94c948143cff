# Turns the output of `cc -E -dD` on the public headers into one macro call for each thing that they declare.
# It stops at a form that it does not know, so nothing goes unlisted.

function refuse(text) {
  print "abi: declarations.awk cannot read: " text > "/dev/stderr"
  exit 1
}

function trim(text) {
  gsub(/^[ \t]+|[ \t]+$/, "", text)
  return text
}

function last_word(text) {
  sub(/[ \t]+$/, "", text)
  if (!match(text, /[A-Za-z_][A-Za-z_0-9]*$/) || text ~ /[,:]/) refuse(text)
  return substr(text, RSTART)
}

# Of a function, a pointer to one, an array or a scalar.
function name_in(declaration) {
  if (declaration ~ /^[^(]*\(\*/) sub(/^[^(]*\(\*/, "", declaration)
  sub(/[()[].*/, "", declaration)
  return last_word(declaration)
}

function body_of(declaration) {
  sub(/^[^{]*[{]/, "", declaration)
  sub(/[}][^}]*$/, "", declaration)
  if (declaration ~ /[{]/) refuse(declaration)
  return declaration
}

function list_enum(declaration,    items, count, i) {
  count = split(body_of(declaration), items, ",")
  for (i = 1; i <= count; ++i) {
    sub(/=.*/, "", items[i])
    if (trim(items[i]) != "") print "CONSTANT(" last_word(items[i]) ")"
  }
}

function list_struct(declaration,    name, fields, count, i) {
  name = declaration
  sub(/.*[}]/, "", name)
  name = last_word(name)
  count = split(body_of(declaration), fields, ";") - 1
  print "STRUCT(" name ", \"" (name_in(fields[1]) == "struct_size" ? "may grow" : "has " count " fields") "\")"
  for (i = 1; i <= count; ++i) print "FIELD(" name ", " name_in(fields[i]) ")"
}

function list(declaration) {
  gsub(/__attribute__\(\(visibility\("default"\)\)\)/, "", declaration)
  declaration = trim(declaration)
  if (declaration ~ /^enum *[{]/) list_enum(declaration)
  else if (declaration ~ /^typedef struct [a-z_0-9]* *[{]/) list_struct(declaration)
  else if (declaration ~ /^static inline /) print "DECLARED(inline, " name_in(declaration) ")"
  else if (declaration ~ /[{]/) refuse(declaration)
  else if (declaration ~ /^typedef /) print "TYPEDEF(" name_in(declaration) ")"
  else print "DECLARED(" (declaration ~ /\(/ ? "function" : "variable") ", " name_in(declaration) ")"
}

/^# [0-9]+ "/ { is_ours = $0 ~ /sennit\/(sennit|transport)\.h"/; next }
!is_ours { next }

/^#define / {
  if (NF == 2 || $2 ~ /^SENNIT_VERSION/) next
  if ($2 ~ /\(/) refuse($0)
  print ($3 ~ /^\(*-?[0-9]/ ? "CONSTANT(" : "MACRO(") $2 ")"
  next
}

{
  for (at = 1; at <= length($0); ++at) {
    letter = substr($0, at, 1)
    depth += (letter == "{") - (letter == "}")
    if (depth > 0 || letter != ";") pending = pending letter
    if (depth == 0 && (letter == ";" || (letter == "}" && trim(pending) ~ /^static inline /))) {
      list(pending)
      pending = ""
    }
  }
  pending = pending " "
}
