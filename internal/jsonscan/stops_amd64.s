//go:build !purego

#include "textflag.h"

DATA marks<>+0(SB)/1, $0x22 // a quote
DATA marks<>+1(SB)/1, $0x5c // a backslash
DATA marks<>+2(SB)/1, $0x1f // the last control character
GLOBL marks<>(SB), RODATA|NOPTR, $4

// func markBlocksAVX2(stops, text []byte) (high bool)
TEXT ·markBlocksAVX2(SB), NOSPLIT, $0-49
	MOVQ         stops_base+0(FP), DI
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), CX
	VPBROADCASTB marks<>+0(SB), Y1
	VPBROADCASTB marks<>+1(SB), Y2
	VPBROADCASTB marks<>+2(SB), Y3
	VPXOR        Y7, Y7, Y7
	SHRQ         $5, CX
	JZ           done

block:
	VMOVDQU   (SI), Y0
	VPOR      Y0, Y7, Y7
	VPCMPEQB  Y0, Y1, Y4
	VPCMPEQB  Y0, Y2, Y5
	VPMINUB   Y0, Y3, Y6
	VPCMPEQB  Y0, Y6, Y6
	VPOR      Y4, Y5, Y4
	VPOR      Y4, Y6, Y4
	VPMOVMSKB Y4, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	DECQ      CX
	JNZ       block

done:
	VPMOVMSKB Y7, AX
	TESTL     AX, AX
	SETNE     high+48(FP)
	VZEROUPPER
	RET
