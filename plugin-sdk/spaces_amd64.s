//go:build !purego

#include "textflag.h"

// SPACES sets AX to the mask of the 16 bytes at offset(SI). A byte is a space if it equals the
// entry of the table in X1 that its low four bits choose; PSHUFB gives 0 for bytes from 0x80.
#define SPACES(offset) \
	MOVOU    offset(SI), X0; \
	MOVO     X1, X2; \
	PSHUFB   X0, X2; \
	PCMPEQB  X0, X2; \
	PMOVMSKB X2, AX

DATA table<>+0(SB)/8, $0xffffffffffffff20
DATA table<>+8(SB)/8, $0xffff0d0cff0a09ff
GLOBL table<>(SB), RODATA|NOPTR, $16

// func spacesIn64(text *[64]byte) uint64
TEXT ·spacesIn64(SB), NOSPLIT, $0-16
	MOVQ  text+0(FP), SI
	MOVOU table<>(SB), X1
	SPACES(0)
	MOVQ  AX, BX
	SPACES(16)
	SHLQ  $16, AX
	ORQ   AX, BX
	SPACES(32)
	SHLQ  $32, AX
	ORQ   AX, BX
	SPACES(48)
	SHLQ  $48, AX
	ORQ   AX, BX
	MOVQ  BX, ret+8(FP)
	RET
