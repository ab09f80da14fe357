# cmake -DINPUT=FILE -DOUTPUT=FILE.c -DNAME=IDENTIFIER -P embed.cmake
# Writes a file as a haul_memory in plain C11, which every compiler takes. It is aligned, so that haul need not copy it.
file(READ ${INPUT} bytes HEX)
string(REPEAT "." 64 one_line)
string(REGEX REPLACE "(${one_line})" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
get_filename_component(file_name ${INPUT} NAME)
file(WRITE ${OUTPUT} "#include <haul/haul.h>

static _Alignas(16) const unsigned char bytes[] = {
${bytes}
};

const haul_memory ${NAME} = {\"${file_name}\", bytes, sizeof bytes};
")
