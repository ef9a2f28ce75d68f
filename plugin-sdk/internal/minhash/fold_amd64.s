//go:build !purego

#include "textflag.h"

// func foldAVX2(to []byte, text string, nibbles *[2][16]byte) (n int)
TEXT ·foldAVX2(SB), NOSPLIT, $0-56
	MOVQ to_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	MOVQ nibbles+40(FP), DX
	VBROADCASTI128 (DX), Y8   // letters
	VBROADCASTI128 16(DX), Y9 // other bytes
	MOVQ $0x8040201008040201, AX
	VMOVQ AX, X10
	VPBROADCASTQ X10, Y10     // the bit of each high half
	MOVQ $0x0f, AX
	VMOVQ AX, X11
	VPBROADCASTB X11, Y11
	MOVQ $0x20, AX
	VMOVQ AX, X12
	VPBROADCASTB X12, Y12     // the bit of lower case, which digits have too
	XORQ AX, AX
	SUBQ $32, CX

block:
	CMPQ AX, CX
	JGT  done
	VMOVDQU (SI)(AX*1), Y0
	VPSRLW $4, Y0, Y1
	VPAND Y11, Y1, Y1
	VPSHUFB Y1, Y10, Y1

	// A byte beyond ASCII looks up a zero in both tables.
	VPSHUFB Y0, Y8, Y2
	VPAND Y1, Y2, Y2
	VPCMPEQB Y1, Y2, Y2
	VPOR Y12, Y0, Y3
	VPAND Y2, Y3, Y3
	VMOVDQU Y3, (DI)(AX*1)

	VPSHUFB Y0, Y9, Y2
	VPAND Y1, Y2, Y2
	VPCMPEQB Y1, Y2, Y2
	VPOR Y0, Y2, Y2
	VPMOVMSKB Y2, BX
	TESTL BX, BX
	JNZ  other
	ADDQ $32, AX
	JMP  block

other:
	BSFL BX, BX
	ADDQ BX, AX

done:
	VZEROUPPER
	MOVQ AX, n+48(FP)
	RET
