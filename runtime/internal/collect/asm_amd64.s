//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func prefetch(memory []byte, offsets []uint32)
TEXT ·prefetch(SB), NOSPLIT, $0-48
	MOVQ memory_base+0(FP), AX
	MOVQ offsets_base+24(FP), SI
	MOVQ offsets_len+32(FP), CX
	TESTQ CX, CX
	JZ   done

next:
	MOVL       (SI), DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        next

done:
	RET

// func decodeShort(lookups []keyLookup, batch []byte, at int, slots []slot) (left, next int)
TEXT ·decodeShort(SB), NOSPLIT, $0-96
	MOVQ lookups_base+0(FP), DI
	MOVQ lookups_len+8(FP), R8
	MOVQ batch_base+24(FP), SI
	MOVQ batch_len+32(FP), R9
	MOVQ at+48(FP), BX
	MOVQ slots_base+56(FP), R10
	MOVQ slots_len+64(FP), R11
	DECQ R11
	LEAQ ·keyMasks(SB), R12

next:
	// Stop unless the record is short, has no order, and lies with its whole keyID inside the batch.
	TESTQ   R8, R8
	JZ      done
	LEAQ    27(BX), AX
	CMPQ    AX, R9
	JA      done
	MOVL    (SI)(BX*1), AX
	TESTL   $0x80ff00, AX
	JNZ     done
	MOVBLZX AX, CX            // the key's length
	CMPL    CX, $const_shortKey
	JA      done
	SHRL    $16, AX
	MOVBLZX AX, AX
	LEAQ    3(BX)(CX*1), DX   // where the value begins
	LEAQ    (DX)(AX*1), R13   // and ends
	CMPQ    R13, R9
	JA      done
	MOVL    BX, keyLookup_at(DI)
	MOVL    DX, keyLookup_value(DI)
	MOVL    R13, keyLookup_end(DI)

	// Mask each word of the keyID, store it, and take it into the hash.
	LEAQ (CX)(CX*2), R14
	MOVQ 3(SI)(BX*1), AX
	ANDQ (R12)(R14*8), AX
	MOVQ AX, keyID_a(DI)
	XORQ ·salts+keyID_a(SB), AX
	MOVQ 11(SI)(BX*1), DX
	ANDQ 8(R12)(R14*8), DX
	MOVQ DX, keyID_b(DI)
	XORQ ·salts+keyID_b(SB), DX
	MULQ DX
	XORQ DX, AX
	MOVQ 19(SI)(BX*1), DX
	ANDQ 16(R12)(R14*8), DX
	INCQ CX
	SHLQ $56, CX
	ORQ  CX, DX
	MOVQ DX, keyID_c(DI)
	XORQ ·salts+keyID_c(SB), DX
	MULQ DX
	XORQ DX, AX

	ANDL       R11, AX
	MOVL       AX, keyLookup_home(DI)
	SHLQ       $5, AX
	PREFETCHT0 (R10)(AX*1)
	MOVQ       R13, BX
	ADDQ       $keyLookup__size, DI
	DECQ       R8
	JMP        next

done:
	MOVQ R8, left+80(FP)
	MOVQ BX, next+88(FP)
	RET
