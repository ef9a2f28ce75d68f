//go:build !purego

#include "textflag.h"

#define PLACE(offset) \
	TZCNTQ AX, BX \
	BLSRQ  AX, AX \
	ADDL   DX, BX \
	MOVL   BX, offset(R8)

// func findAVX2(places []int32, text []byte, a, b byte) (n int)
TEXT ·findAVX2(SB), NOSPLIT, $0-64
	MOVQ         places_base+0(FP), DI
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), CX
	MOVBLZX      a+48(FP), AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	MOVBLZX      b+49(FP), AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	XORQ         DX, DX

piece:
	CMPQ      DX, CX
	JGE       done
	VPCMPEQB  (SI)(DX*1), Y1, Y3
	VPCMPEQB  (SI)(DX*1), Y2, Y4
	VPOR      Y3, Y4, Y3
	VPMOVMSKB Y3, AX
	VPCMPEQB  32(SI)(DX*1), Y1, Y3
	VPCMPEQB  32(SI)(DX*1), Y2, Y4
	VPOR      Y3, Y4, Y3
	VPMOVMSKB Y3, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	MOVQ      DI, R8
	POPCNTQ   AX, BX
	LEAQ      (DI)(BX*4), DI

six:
	PLACE(0)
	PLACE(4)
	PLACE(8)
	PLACE(12)
	PLACE(16)
	PLACE(20)
	ADDQ $24, R8
	CMPQ R8, DI
	JB   six
	ADDQ $64, DX
	JMP  piece

done:
	SUBQ places_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, n+56(FP)
	VZEROUPPER
	RET
