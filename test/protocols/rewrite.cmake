# Copies SOURCE to COPY with the edits in the file EDITS, and fails if one of them no longer applies.
file(READ ${SOURCE} text)

function(edit pattern replacement)
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "${SOURCE} has nothing like `${pattern}`: update test/protocols/edits.cmake")
  endif()
  string(REGEX REPLACE "${pattern}" "${replacement}" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

include(${EDITS})
file(WRITE ${COPY} "${text}")
