// Replaces each colour by its luma, with the weights of BT.709.
#bind layer &src

@KERNEL {
    @src.xyz = dot(@src.xyz, (float3)(0.2126f, 0.7152f, 0.0722f));
}
