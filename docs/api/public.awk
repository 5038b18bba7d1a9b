# Shows Doxygen the public part of a header. Line numbers stay as they are.
#
# It blanks out private members and `detail` namespaces, apart from the classes whose members users
# call through a public type.
# The opening comment becomes `\file`, without which Doxygen skips a file's macros.

FNR == 1 { $0 = "/// \\file" }

/^namespace (lendpool::)?detail.* \{$/ {
  print
  in_detail = 1
  opened = FNR
  next
}
# clang-format names the namespace after its closing brace, unless it holds only one line.
in_detail && (/^\}  \/\/ namespace (lendpool::)?detail/ || (/^\}$/ && FNR == opened + 2)) {
  release()
  in_detail = 0
}

/^ (private|protected):$/ { in_private = 1 }
/^ public:$|^\};$/ { in_private = 0 }
in_private { $0 = "" }

!in_detail {
  print
  next
}

# A declaration, with its comment and template head, is held back until its name is known.
{ held[count++] = $0 }
/^(class|struct) (object_pool_base|storage_list|built_factory) / { shown = 1 }
/^[^ ].*[;})]$|^\}/ || (!shown && /^$/) { release() }

function release(    i) {
  for (i = 0; i < count; i++) print shown ? held[i] : ""
  count = shown = 0
}
