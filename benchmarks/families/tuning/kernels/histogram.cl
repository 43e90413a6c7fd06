#bind layer src float
#bind detail &!bins int size=256
#bind parm low float
#bind parm high float

@KERNEL {
    const int bin = (int)((@src - @low) / (@high - @low) * 256);
    atomic_inc(@bins.tupleAt(clamp(bin, 0, 255)));
}
