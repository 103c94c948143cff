# Turns the simulator's list of sites into mutants. A mutant is one way to weaken one statement of the source, reached
# through one chain of inlined calls, with all the copies that the compiler made of it.
#
# Prints, separated by tabs: the name, the source line, and KERNEL:N,N... for each kernel that has it. A name is the
# chain of functions and the weakening. Where several mutants would share one, it has their order in the source, as #N.

function enclosing_function(file, line,    count, text, name) {
  if (!(file in is_read)) {
    is_read[file] = 1
    while ((getline text < file) > 0) {
      if (text ~ /^ *(SENNIT_DEVICE|__global__)/) {
        sub(/__launch_bounds__\([^)]*\)/, "", text)
        if (match(text, /[A-Za-z_0-9]+\(/)) name = substr(text, RSTART, RLENGTH - 1)
      }
      function_at[file, ++count] = name
    }
    close(file)
  }
  return function_at[file, line]
}

$1 == "gpusim:" && $2 == "site" {
  split($3, id, ":")
  kernel = id[1] ~ /7execute/ ? "7execute" : id[1] ~ /7Float32ELi1/ ? "7Float32ELi1" : id[1] ~ /7Float32ELi2/ ? "7Float32ELi2" : ""
  if (kernel == "" || seen[$3]++) next
  weakening = $0
  sub(/^gpusim: site [^ ]* /, "", weakening)
  sub(/: .*/, "", weakening)

  chain = lines = where = ""
  for (i = split($0, frames, / at /); i > 1; --i) {
    if (!match(frames[i], /src\/kernels\/cuda\/[a-z_.]+:[0-9]+$/)) continue
    frame = substr(frames[i], RSTART)
    split(frame, position, ":")
    name = enclosing_function(root "/" position[1], position[2])
    if (index("/" chain "/", "/" name "/") == 0) chain = chain (chain == "" ? "" : "/") name
    lines = lines sprintf("%05d", position[2])
    if (where == "" || position[1] !~ /ptx.cuh$/) where = substr(frame, length("src/kernels/cuda/") + 1)
  }
  if (chain == "") {
    print "A site has no source line. Build the kernels with -lineinfo: " $0 > "/dev/stderr"
    exit 1
  }
  mutant = chain SUBSEP weakening SUBSEP lines
  source[mutant] = where
  sites[mutant, kernel] = sites[mutant, kernel] "," id[2]
}

END {
  split("7execute 7Float32ELi1 7Float32ELi2", kernels, " ")
  for (mutant in source) {
    split(mutant, mine, SUBSEP)
    namesakes = 0
    place = 1
    for (other in source) {
      split(other, theirs, SUBSEP)
      if (theirs[1] != mine[1] || theirs[2] != mine[2]) continue
      ++namesakes
      if ("x" theirs[3] < "x" mine[3]) ++place
    }
    targets = ""
    for (k = 1; k in kernels; ++k) {
      if ((mutant, kernels[k]) in sites) targets = targets " " kernels[k] ":" substr(sites[mutant, kernels[k]], 2)
    }
    print mine[1] (namesakes > 1 ? "#" place : "") ": " mine[2] "\t" source[mutant] "\t" substr(targets, 2)
  }
}
