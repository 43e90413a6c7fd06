#import "scale.h"
#runover volume
#iterations 1
#bind volume &height float
#bind volume mask? float val=1
#bind volume &!__scratch float

@KERNEL {
#ifdef SCALED
    @__scratch.set(scaled(@height.getAt(@ix, @iy, @iz)) * @mask);
#endif
}

@WRITEBACK { @height = @__scratch; }
