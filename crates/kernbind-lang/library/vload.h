// The scalar members of the vloadN and vstoreN family. As macros they suit any type and address space.

#define vload(index, pointer) ((pointer)[index])

#define vstore(value, index, pointer) ((void)((pointer)[index] = (value)))
