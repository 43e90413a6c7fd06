// The median of the block within `radius` of each cell of a picture, heightfield or volume.
//
// The edge repeats, and each channel is taken alone. NaNs and cells that are not `valid` are left
// out; of an even number of cells, the lower middle one is taken.
#bind volume &data float? apart
#bind volume valid? float val=1
#bind parm radius uint val=1 // 1 is 3×3, or 3×3×3. The time grows with the square of the block's cells.

#if @data.tuplesize > 4 && @data.tuplesize != 8 && @data.tuplesize != 16
#error "this takes 1 to 4, 8 or 16 channels; in Python, say which axes an array has with `layout`"
#endif
#define RADIUS (int)@radius
#define WIDTH (2 * RADIUS + 1)
#define DEPTH (@zres > 1 ? RADIUS : 0)

@data.type near(int x, int y, int z) {
    return @valid.getAt(@ix + x, @iy + y, @iz + z) < 0.5f ? NAN : @data.getAt(@ix + x, @iy + y, @iz + z);
}

// How many numbers of the block are `limit` or less.
@data.type rank(@data.type limit) {
    const @data.type one = 1, none = 0;
    @data.type count = 0;
    for (int z = -DEPTH; z <= DEPTH; z++) {
        for (int y = -RADIUS; y <= RADIUS; y++) {
            for (int x = -RADIUS; x <= RADIUS; x++) count += near(x, y, z) <= limit ? one : none;
        }
    }
    return count;
}

// Nine numbers are few enough to sort. Those that are left out go last.
@data.type middle_of_nine(void) {
    const @data.type one = 1, none = 0;
    @data.type cells[9], count = 0, middle = NAN;
    for (int cell = 0; cell < 9; cell++) {
        const @data.type number = near(cell % 3 - 1, cell / 3 - 1, 0);
        count += number == number ? one : none;
        cells[cell] = number == number ? number : INFINITY;
    }
    for (int place = 0; place < 5; place++) {
        for (int other = place + 1; other < 9; other++) {
            const @data.type least = fmin(cells[place], cells[other]);
            cells[other] = fmax(cells[place], cells[other]);
            cells[place] = least;
        }
        middle = count > 2 * place ? cells[place] : middle;
    }
    return middle;
}

// The median is the least number that half of them do not exceed.
@KERNEL {
    if (RADIUS < 1 || @valid < 0.5f) return;
    if (RADIUS == 1 && @zres == 1) {
        @data = middle_of_nine();
        return;
    }
    const @data.type count = rank(INFINITY);
    @data.type least = NAN;
    for (int cell = 0; cell < WIDTH * WIDTH * (2 * DEPTH + 1); cell++) {
        const @data.type number = near(cell % WIDTH - RADIUS, cell / WIDTH % WIDTH - RADIUS, cell / WIDTH / WIDTH - DEPTH);
        least = 2 * rank(number) >= count ? fmin(least, number) : least;
    }
    @data = least;
}
