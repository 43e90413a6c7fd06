#bind layer &heat float border=WRAP
#bind parm rate float

@KERNEL {
    const float around = @heat.bufferIndex(@ixy + (int2)(-1, 0)) + @heat.bufferIndex(@ixy + (int2)(1, 0))
                       + @heat.bufferIndex(@ixy + (int2)(0, -1)) + @heat.bufferIndex(@ixy + (int2)(0, 1));
    @heat += @rate * (around - 4 * @heat);
}
