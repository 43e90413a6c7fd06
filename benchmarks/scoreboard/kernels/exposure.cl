#bind layer src
#bind layer &!dst
#bind parm gain float val=1.1

@KERNEL { @dst.set((float4)(@src.xyz * @gain, @src.w)); }
