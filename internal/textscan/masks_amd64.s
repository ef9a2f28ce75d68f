//go:build !purego

#include "textflag.h"

DATA wanted<>+0(SB)/1, $0x0a // LF
DATA wanted<>+1(SB)/1, $0x0d // CR
DATA wanted<>+2(SB)/1, $0x22 // a quote
GLOBL wanted<>(SB), RODATA|NOPTR, $4

// HALF classifies the 32 bytes at from(SI), and stores one half of each mask.
#define HALF(from, half) \
	VMOVDQU   from(SI), Y0     \
	VPCMPEQB  Y0, Y1, Y5       \
	VPCMPEQB  Y0, Y2, Y6       \
	VPOR      Y5, Y6, Y5       \
	VPMOVMSKB Y5, AX           \
	MOVL      AX, (0+half)(DI) \
	VPCMPEQB  Y0, Y4, Y5       \
	VPMOVMSKB Y5, AX           \
	MOVL      AX, (8+half)(DI) \
	VPCMPEQB  Y0, Y3, Y5       \
	VPMOVMSKB Y5, AX           \
	MOVL      AX, (16+half)(DI)

// func classifyAVX2(masks []Masks, text []byte, separator byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-49
	MOVQ         masks_base+0(FP), DI
	MOVQ         masks_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	VPBROADCASTB wanted<>+0(SB), Y1
	VPBROADCASTB wanted<>+1(SB), Y2
	VPBROADCASTB wanted<>+2(SB), Y3
	MOVBLZX      separator+48(FP), AX
	VMOVD        AX, X4
	VPBROADCASTB X4, Y4
	TESTQ        CX, CX
	JZ           done

next:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $24, DI
	DECQ CX
	JNZ  next

done:
	VZEROUPPER
	RET

#define PLACE(offset) \
	TZCNTQ AX, BX \
	BLSRQ  AX, AX \
	ADDL   DX, BX \
	MOVL   BX, offset(R8)

// func findPlacesBMI(places []int32, masks []uint64, base int32) (n int)
TEXT ·findPlacesBMI(SB), NOSPLIT, $0-64
	MOVQ  places_base+0(FP), DI
	MOVQ  masks_base+24(FP), SI
	MOVQ  masks_len+32(FP), CX
	MOVL  base+48(FP), DX
	TESTQ CX, CX
	JZ    done

mask:
	MOVQ    (SI), AX
	MOVQ    DI, R8
	POPCNTQ AX, BX
	LEAQ    (DI)(BX*4), DI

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
	ADDL $64, DX
	ADDQ $8, SI
	DECQ CX
	JNZ  mask

done:
	SUBQ places_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, n+56(FP)
	RET
