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

// func findLineEndsAVX2(ends []int32, text []byte) (n, scanned int)
// It goes on while 64 bytes are left, and room for as many ends.
TEXT ·findLineEndsAVX2(SB), NOSPLIT, $0-64
	MOVQ         ends_base+0(FP), DI
	MOVQ         ends_len+8(FP), R8
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), R9
	VPBROADCASTB wanted<>+0(SB), Y1
	VPBROADCASTB wanted<>+1(SB), Y2
	SUBQ         $64, R8
	SUBQ         $64, R9
	XORL         CX, CX
	MOVQ         $-64, DX

room:
	CMPQ CX, R8
	JGT  full

next:
	ADDQ       $64, DX
	CMPQ       DX, R9
	JGT        done
	PREFETCHT0 1024(SI)(DX*1)
	VPCMPEQB   (SI)(DX*1), Y1, Y3
	VPCMPEQB   (SI)(DX*1), Y2, Y4
	VPCMPEQB   32(SI)(DX*1), Y1, Y5
	VPCMPEQB   32(SI)(DX*1), Y2, Y6
	VPOR       Y3, Y4, Y3
	VPOR       Y5, Y6, Y5
	VPMOVMSKB  Y3, AX
	VPMOVMSKB  Y5, BX
	SHLQ       $32, BX
	ORQ        BX, AX
	JZ         next

end:
	TZCNTQ AX, BX
	ADDL   DX, BX
	MOVL   BX, (DI)(CX*4)
	INCQ   CX
	BLSRQ  AX, AX
	JNZ    end
	JMP    room

full:
	ADDQ $64, DX

done:
	MOVQ CX, n+48(FP)
	MOVQ DX, scanned+56(FP)
	VZEROUPPER
	RET
