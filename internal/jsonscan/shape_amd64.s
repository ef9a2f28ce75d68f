//go:build !purego

#include "go_asm.h"
#include "textflag.h"

DATA bytes<>+0(SB)/1, $0x22 // a quote
DATA bytes<>+1(SB)/1, $0x5c // a backslash
DATA bytes<>+2(SB)/1, $0x1f // the last control character
DATA bytes<>+3(SB)/1, $0x30 // a zero
DATA bytes<>+4(SB)/1, $9
GLOBL bytes<>(SB), RODATA|NOPTR, $8

#define BASE SI
#define LENGTH DX
#define AT AX
#define EDGE BX
#define EDGES R8
#define HIT DI
#define LAST_HIT R9
#define OPENED R10
#define START R11
#define ESCAPED R12

// DIGITS passes one to 32 digits, and leaves their number in CX. A further digit fits no edge.
#define DIGITS \
	CMPQ      AT, LENGTH      \
	JAE       miss            \
	VMOVDQU   (BASE)(AT*1), Y0 \
	VPSUBB    Y8, Y0, Y0      \
	VPMINUB   Y9, Y0, Y4      \
	VPCMPEQB  Y0, Y4, Y4      \
	VPMOVMSKB Y4, CX          \
	NOTL      CX              \
	TZCNTL    CX, CX          \
	JZ        miss            \
	ADDQ      CX, AT

// func followAVX2(edges *edge, text []byte, room []Hit, opened *[mostOpen]int32, classes *[256]byte) (hits int, ascii bool)
// It does what followPortably does, but for NaN and Infinity. No load starts beyond the text's end.
TEXT ·followAVX2(SB), NOSPLIT, $0-81
	MOVQ         edges+0(FP), EDGES
	MOVQ         text_base+8(FP), BASE
	MOVQ         text_len+16(FP), LENGTH
	MOVQ         room_base+32(FP), HIT
	MOVQ         room_len+40(FP), LAST_HIT
	MOVQ         opened+56(FP), OPENED
	SHLQ         $4, LAST_HIT
	ADDQ         HIT, LAST_HIT
	VPBROADCASTB bytes<>+0(SB), Y1
	VPBROADCASTB bytes<>+1(SB), Y2
	VPBROADCASTB bytes<>+2(SB), Y3
	VPBROADCASTB bytes<>+3(SB), Y8
	VPBROADCASTB bytes<>+4(SB), Y9
	VPXOR        Y7, Y7, Y7               // all bytes, or-ed together
	XORL         AT, AT
	MOVQ         EDGES, EDGE

state:
	VMOVDQU (BASE)(AT*1), Y0
	VPOR    Y0, Y7, Y7

try:
	VPCMPEQB  edge_fixed(EDGE), Y0, Y4
	VPMOVMSKB Y4, CX
	ANDNL     edge_mask(EDGE), CX, CX
	JNZ       other
	MOVL      edge_length(EDGE), START
	ADDQ      AT, START
	CMPQ      START, LENGTH
	JA        other
	MOVL      edge_then(EDGE), ESCAPED // which is zero for a scalar
	TESTL     ESCAPED, ESCAPED
	JNZ       action
	MOVBLZX   (BASE)(START*1), CX
	CMPB      CX, $'"'
	JNE       notString
	LEAQ      1(START), AT

string:
	CMPQ      AT, LENGTH
	JAE       miss
	VMOVDQU   (BASE)(AT*1), Y0
	VPOR      Y0, Y7, Y7
	VPCMPEQB  Y0, Y1, Y4
	VPCMPEQB  Y0, Y2, Y5
	VPMINUB   Y0, Y3, Y6
	VPCMPEQB  Y0, Y6, Y6
	VPOR      Y4, Y5, Y4
	VPOR      Y4, Y6, Y4
	VPMOVMSKB Y4, CX
	TZCNTL    CX, CX
	JCS       longString
	MOVL      edge_usual(EDGE), R13
	CMPL      CX, R13
	JEQ       stop                     // the next edge then need not wait for the search
	CMPL      R13, $const_unknownLength
	MOVL      $const_variedLength, R13
	CMOVLEQ   CX, R13
	MOVL      R13, edge_usual(EDGE)
	MOVL      CX, R13

stop:
	LEAQ      1(AT)(R13*1), AT
	MOVBLZX   -1(BASE)(AT*1), CX
	CMPB      CX, $'"'
	JNE       escape

valueEnd:
	CMPQ  AT, LENGTH
	JA    miss
	MOVL  edge_slot(EDGE), CX
	TESTL CX, CX
	JS    next
	CMPQ  HIT, LAST_HIT
	JAE   miss
	MOVL  CX, Hit_Slot(HIT)
	MOVL  START, Hit_Start(HIT)
	MOVL  AT, Hit_End(HIT)
	MOVL  ESCAPED, Hit_Escaped(HIT)
	ADDQ  $Hit__size, HIT

next:
	MOVL edge_next(EDGE), EDGE
	SHLQ $6, EDGE
	ADDQ EDGES, EDGE
	JMP  state

other:
	MOVL edge_other(EDGE), EDGE
	SHLQ $6, EDGE
	JZ   miss
	ADDQ EDGES, EDGE
	JMP  try

longString:
	ADDQ $32, AT
	JMP  string

escape:
	CMPB    CX, $0x5c
	JNE     miss
	CMPQ    AT, LENGTH
	JAE     miss
	MOVL    $1, ESCAPED
	MOVQ    classes+64(FP), R14
	MOVBLZX (BASE)(AT*1), CX
	INCQ    AT
	TESTB   $const_escapeLetter, (R14)(CX*1)
	JNZ     string
	CMPB    CX, $'u'
	JNE     miss
	MOVL    $const_hexDigit, R13
	MOVBLZX (BASE)(AT*1), CX
	ANDB    (R14)(CX*1), R13
	MOVBLZX 1(BASE)(AT*1), CX
	ANDB    (R14)(CX*1), R13
	MOVBLZX 2(BASE)(AT*1), CX
	ANDB    (R14)(CX*1), R13
	MOVBLZX 3(BASE)(AT*1), CX
	ANDB    (R14)(CX*1), R13
	JZ      miss
	ADDQ    $4, AT
	JMP     string

notString:
	LEAL -'0'(CX), R13
	CMPL R13, $9
	JA   notDigit
	MOVQ START, AT

unsigned:
	MOVBLZX (BASE)(AT*1), R13
	DIGITS
	CMPB    R13, $'0'
	JNE     fraction
	CMPL    CX, $1
	JNE     miss

fraction:
	CMPQ AT, LENGTH
	JAE  valueEnd
	CMPB (BASE)(AT*1), $'.'
	JNE  exponent
	INCQ AT
	DIGITS
	CMPQ AT, LENGTH
	JAE  valueEnd

exponent:
	MOVBLZX (BASE)(AT*1), CX
	ORB     $0x20, CX
	CMPB    CX, $'e'
	JNE     valueEnd
	INCQ    AT
	MOVBLZX (BASE)(AT*1), CX
	SUBB    $'+', CX
	TESTB   $~2, CX           // a plus or a minus
	JNZ     power
	INCQ    AT

power:
	DIGITS
	JMP valueEnd

notDigit:
	CMPB CX, $'-'
	JNE  literal
	LEAQ 1(START), AT
	JMP  unsigned

literal:
	MOVL (BASE)(START*1), CX
	CMPL CX, $0x65757274      // true
	JEQ  fourLetters
	CMPL CX, $0x6c6c756e      // null
	JEQ  fourLetters
	CMPL CX, $0x736c6166      // fals
	JNE  other
	LEAQ 5(START), AT
	CMPB -1(BASE)(AT*1), $'e'
	JEQ  valueEnd
	JMP  miss

fourLetters:
	LEAQ 4(START), AT
	JMP  valueEnd

action:
	CMPL    ESCAPED, $const_ending
	JEQ     end
	MOVQ    START, AT
	CMPL    ESCAPED, $const_moreBytes
	JEQ     next
	MOVL    edge_level(EDGE), CX
	CMPL    ESCAPED, $const_opening
	JEQ     open
	MOVL    (OPENED)(CX*4), START
	XORL    ESCAPED, ESCAPED
	JMP     valueEnd

open:
	DECL START
	MOVL START, (OPENED)(CX*4)
	JMP  next

end:
	CMPQ      START, LENGTH
	JNE       other
	SUBQ      room_base+32(FP), HIT
	SHRQ      $4, HIT
	MOVQ      HIT, hits+72(FP)
	VPMOVMSKB Y7, CX
	TESTL     CX, CX
	SETEQ     ascii+80(FP)
	VZEROUPPER
	RET

miss:
	MOVQ $-1, hits+72(FP)
	MOVB $0, ascii+80(FP)
	VZEROUPPER
	RET
