// Adds `amount`, scaled by any `mask`, to a heightfield or volume.
#bind volume &height float?
#bind volume mask? float val=1
#bind volume valid? float val=1
#bind parm amount float val=1

@KERNEL {
    if (@valid >= 0.5f) @height += @amount * @mask;
}
