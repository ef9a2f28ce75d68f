//go:build !purego

#include "textflag.h"

// One round takes a literal of up to 60 bytes and a copy of up to 64, and moves 16 bytes at a time.
#define MARGIN 160

// func decodeFast(out, block []byte, to, from int, tags *[256]copyTag, byOffset *[16]pattern) (nextTo, nextFrom int)
TEXT ·decodeFast(SB), NOSPLIT, $0-96
	MOVQ out_base+0(FP), R10
	MOVQ out_len+8(FP), R9
	MOVQ block_base+24(FP), R11
	MOVQ block_len+32(FP), R8
	MOVQ to+48(FP), DI
	MOVQ from+56(FP), SI
	ADDQ R10, DI
	ADDQ R11, SI
	LEAQ -MARGIN(R10)(R9*1), R9
	LEAQ -MARGIN(R11)(R8*1), R8
	MOVQ tags+64(FP), R12
	JMP  check

	PCALIGN $32
round:
	MOVBLZX (SI), AX
	TESTB   $3, AX
	JNZ     copy
	SHRL    $2, AX // the length, less one
	CMPL    AX, $16
	JAE     longerLiteral
	MOVOU   1(SI), X0
	MOVOU   X0, (DI)

afterLiteral:
	MOVBLZX 2(SI)(AX*1), BX
	LEAQ    1(DI)(AX*1), DI
	LEAQ    2(SI)(AX*1), SI
	MOVL    BX, AX
	TESTB   $3, AX
	JZ      check

copy:
	LEAL (AX)(AX*1), CX
	MOVL 1(SI), BX
	ANDL (R12)(CX*8), BX
	ADDL 4(R12)(CX*8), BX // the offset
	MOVL 8(R12)(CX*8), CX // the length
	ANDL $3, AX           // the element's size, less one
	MOVQ DI, DX
	SUBQ BX, DX           // the source
	CMPQ DX, R10
	JLT  done
	CMPL BX, CX
	JB   overlap
	CMPL CX, $16
	JA   longerCopy
	MOVOU (DX), X0
	MOVOU X0, (DI)

afterCopy:
	ADDQ CX, DI
	LEAQ 1(SI)(AX*1), SI

check:
	CMPQ SI, R8
	JGE  done
	CMPQ DI, R9
	JLT  round

done:
	SUBQ R10, DI
	SUBQ R11, SI
	MOVQ DI, nextTo+80(FP)
	MOVQ SI, nextFrom+88(FP)
	RET

longerLiteral:
	CMPL  AX, $60
	JAE   done
	MOVOU 1(SI), X0
	MOVOU 17(SI), X1
	MOVOU 33(SI), X2
	MOVOU 49(SI), X3
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	JMP   afterLiteral

// Each load comes after the store before it, so an offset of 16 or more may overlap.
longerCopy:
	MOVOU (DX), X0
	MOVOU X0, (DI)
	MOVOU 16(DX), X0
	MOVOU X0, 16(DI)
	CMPL  CX, $32
	JBE   afterCopy
	MOVOU 32(DX), X0
	MOVOU X0, 32(DI)
	MOVOU 48(DX), X0
	MOVOU X0, 48(DI)
	JMP   afterCopy

// A pattern of under 16 bytes is shuffled to fill a register, which is stored at each multiple of the offset that it covers.
overlap:
	CMPL   BX, $16
	JAE    longerCopy
	TESTL  BX, BX
	JZ     done
	MOVOU  (DX), X0
	SHLL   $5, BX
	MOVQ   byOffset+72(FP), DX
	MOVOU  (DX)(BX*1), X1
	MOVQ   16(DX)(BX*1), DX
	PSHUFB X1, X0
	XORL   BX, BX

repeat:
	MOVOU X0, (DI)(BX*1)
	ADDQ  DX, BX
	CMPQ  BX, CX
	JB    repeat
	JMP   afterCopy
