//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define IN SI
#define IN_LIMIT R8
#define OUT DI
#define OUT_LIMIT R9
#define OUT_START R10
#define LITERALS R11
#define DISTANCES R12
#define BITS AX
#define ENTRY BX

// Only the low six bits of COUNT matter, so a whole entry can be subtracted from it, and not just its low byte.
#define COUNT CX

// After REFILL the count is at least 56, but all 64 bits are valid input. A match takes at most 48 bits, so the next
// entry can be fetched before the next refill.
#define REFILL \
	SHLXQ COUNT, (IN), DX \
	ORQ   DX, BITS        \
	MOVL  COUNT, DX       \
	NOTL  DX              \
	SHRL  $3, DX          \
	ANDL  $7, DX          \
	ADDQ  DX, IN          \
	ORL   $56, COUNT

#define FETCH(input, table, width) \
	MOVL input, ENTRY          \
	ANDL $(1<<width-1), ENTRY  \
	MOVL (table)(ENTRY*4), ENTRY

#define FOLLOW(input, table, width) \
	MOVL input, DX                             \
	SHRL $width, DX                            \
	ANDL $(1<<(const_longestCode-width)-1), DX \
	SHRL $16, ENTRY                            \
	ADDL DX, ENTRY                             \
	MOVL (table)(ENTRY*4), ENTRY

#define LITERAL \
	SHRXQ ENTRY, BITS, BITS \
	SUBL  ENTRY, COUNT      \
	SHRL  $16, ENTRY        \
	MOVB  ENTRY, (OUT)      \
	INCQ  OUT               \
	FETCH(BITS, LITERALS, const_literalBits)

// VALUE is valueOf. It overwrites ENTRY.
#define VALUE(input, value) \
	BZHIQ ENTRY, input, value \
	RORXL $8, ENTRY, DX       \
	SHRXQ DX, value, value    \
	SHRL  $16, ENTRY          \
	ADDQ  ENTRY, value

// func decodeFastBMI2(f *inflater, limit int)
TEXT ·decodeFastBMI2(SB), NOSPLIT, $0-16
	MOVQ f+0(FP), DX
	MOVQ inflater_in(DX), IN
	MOVQ inflater_in+8(DX), IN_LIMIT
	LEAQ -const_inMargin(IN)(IN_LIMIT*1), IN_LIMIT
	ADDQ inflater_at(DX), IN
	MOVQ inflater_out(DX), OUT_START
	MOVQ inflater_written(DX), OUT
	ADDQ OUT_START, OUT
	MOVQ limit+8(FP), OUT_LIMIT
	ADDQ OUT_START, OUT_LIMIT
	MOVQ inflater_literals(DX), LITERALS
	MOVQ inflater_distances(DX), DISTANCES
	MOVQ inflater_bits(DX), BITS
	MOVQ inflater_count(DX), COUNT
	CMPQ IN, IN_LIMIT
	JGE  done
	REFILL
	FETCH(BITS, LITERALS, const_literalBits)
	JMP  check

	PCALIGN $32
round:
	REFILL
	TESTL $const_isLiteral, ENTRY
	JZ    notLiteral
	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    refillForMatch
	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    refillForMatch
	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    refillForMatch

lastLiteral:
	LITERAL
	JMP check

refillForMatch:
	REFILL

notLiteral:
	TESTL $const_isSpecial, ENTRY
	JNZ   specialLength

// The bits and their count stay as they are until the match is known to be sound.
match:
	SHRXQ ENTRY, BITS, R14
	MOVL  ENTRY, R15
	VALUE(BITS, R13) // the length
	FETCH(R14, DISTANCES, const_distanceBits)
	TESTL $const_isSpecial, ENTRY
	JNZ   specialDistance

distance:
	MOVQ  BITS, X2
	SHRXQ ENTRY, R14, BITS
	ADDL  ENTRY, R15
	VALUE(R14, R14)
	MOVQ  OUT, DX
	SUBQ  R14, DX // the source
	CMPQ  DX, OUT_START
	JLT   tooFar
	SUBL  R15, COUNT
	FETCH(BITS, LITERALS, const_literalBits)
	CMPQ  R14, $16
	JB    repeat
	MOVOU (DX), X0
	MOVOU X0, (OUT)
	MOVOU 16(DX), X0
	MOVOU X0, 16(OUT)
	CMPQ  R13, $32
	JA    longMatch

afterMatch:
	ADDQ R13, OUT

check:
	CMPQ IN, IN_LIMIT
	JGE  done
	CMPQ OUT, OUT_LIMIT
	JLT  round

done:
	MOVQ f+0(FP), DX
	SUBQ inflater_in(DX), IN
	MOVQ IN, inflater_at(DX)
	SUBQ OUT_START, OUT
	MOVQ OUT, inflater_written(DX)
	MOVQ BITS, inflater_bits(DX)
	ANDL $63, COUNT
	MOVQ COUNT, inflater_count(DX)
	RET

tooFar:
	MOVQ X2, BITS
	JMP  done

longMatch:
	MOVL $32, R14

further:
	MOVOU (DX)(R14*1), X0
	MOVOU X0, (OUT)(R14*1)
	MOVOU 16(DX)(R14*1), X0
	MOVOU X0, 16(OUT)(R14*1)
	ADDQ  $32, R14
	CMPQ  R14, R13
	JB    further
	JMP   afterMatch

repeat:
	MOVOU (DX), X0
	XORL  DX, DX

again:
	MOVOU X0, (OUT)(DX*1)
	ADDQ  R14, DX
	CMPQ  DX, R13
	JB    again
	JMP   afterMatch

specialLength:
	TESTL $const_isLink, ENTRY
	JZ    done
	FOLLOW(BITS, LITERALS, const_literalBits)
	TESTL $const_isLiteral, ENTRY
	JNZ   lastLiteral
	TESTL $const_isSpecial, ENTRY
	JZ    match
	JMP   done

specialDistance:
	TESTL $const_isLink, ENTRY
	JZ    done
	FOLLOW(R14, DISTANCES, const_distanceBits)
	TESTL $const_isSpecial, ENTRY
	JZ    distance
	JMP   done
